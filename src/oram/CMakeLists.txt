sordino_library(oram sordino_oblivious PkgConfig::sodium)
