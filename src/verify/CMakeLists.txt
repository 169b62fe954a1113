sordino_library(verify sordino_server sordino_engine ${CMAKE_DL_LIBS})
