sordino_library(hub sordino_base CURL::libcurl indicators::indicators OpenSSL::Crypto)
