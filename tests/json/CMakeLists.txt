sordino_test(json sordino_json)
