sordino_library(detect sordino_model sordino_tokenizer)

# For the plain loops over text, which -O2 does not vectorize.
target_compile_options(sordino_detect PRIVATE $<$<CONFIG:Release>:-O3>)
