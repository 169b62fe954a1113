sordino_test(audit sordino_audit)
