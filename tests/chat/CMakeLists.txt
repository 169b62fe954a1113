sordino_test(chat sordino_chat)

# How tests/python/test_template.py and bench/template_check.py reach the interpreter.
add_executable(sordino_render render/main.cc)
target_link_libraries(sordino_render PRIVATE sordino_chat)
