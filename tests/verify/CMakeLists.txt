add_library(sordino_plant STATIC planted/plant.cc)
target_link_libraries(sordino_plant PUBLIC sordino_verify)
target_include_directories(sordino_plant PUBLIC ${PROJECT_SOURCE_DIR}/tests)

sordino_test(verify sordino_plant)

add_executable(sordino_planted planted/main.cc)
target_link_libraries(sordino_planted PRIVATE sordino_plant)
