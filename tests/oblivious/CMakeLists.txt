sordino_test(oblivious)
