sordino_test(model sordino_verify)
