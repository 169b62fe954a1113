sordino_library(audit sordino_hub)
