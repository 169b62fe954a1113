sordino_test(server sordino_server CURL::libcurl)
