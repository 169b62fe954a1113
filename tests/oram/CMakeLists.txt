sordino_test(oram sordino_oram)
