sordino_library(verify sordino_server sordino_cache sordino_model ${CMAKE_DL_LIBS})
