sordino_test(base sordino_base)
