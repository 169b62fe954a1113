sordino_library(oblivious sordino_base PkgConfig::sodium)
