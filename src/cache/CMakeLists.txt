sordino_library(cache sordino_oblivious PkgConfig::sodium)
