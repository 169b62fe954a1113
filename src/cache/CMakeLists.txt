sordino_library(cache sordino_tokenizer PkgConfig::sodium)
