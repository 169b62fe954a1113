sordino_library(chat sordino_json utf8proc::utf8proc)
