sordino_library(tokenizer sordino_oram utf8proc::utf8proc)

# For the plain loops over text, which -O2 does not vectorize.
target_compile_options(sordino_tokenizer PRIVATE $<$<CONFIG:Release>:-O3>)
