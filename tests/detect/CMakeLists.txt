sordino_test(detect sordino_detect)

# How tests/python/test_name_model.py reaches the model's stages.
add_executable(sordino_name_model_probe name_model_probe/main.cc)
target_link_libraries(sordino_name_model_probe PRIVATE sordino_detect sordino_test_support)
