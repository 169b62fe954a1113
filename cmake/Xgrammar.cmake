# xgrammar has no package with headers, so it is built from the source that `make` unpacks.
set(SORDINO_XGRAMMAR_SOURCE ${PROJECT_SOURCE_DIR}/.env/xgrammar CACHE PATH "xgrammar's source")
set(source ${SORDINO_XGRAMMAR_SOURCE})
if(NOT EXISTS ${source}/include/xgrammar/xgrammar.h)
  message(FATAL_ERROR "${source} lacks xgrammar's source; run `make build`")
endif()

file(GLOB sources ${source}/cpp/*.cc ${source}/cpp/support/*.cc ${source}/cpp/converter_ext/*.cc)
add_library(xgrammar STATIC ${sources})
target_include_directories(xgrammar SYSTEM PUBLIC ${source}/include ${source}/3rdparty/picojson
                                                  ${source}/3rdparty/dlpack/include)
# Its messages quote schemas, so src/grammar takes them over.
target_compile_definitions(xgrammar PRIVATE XGRAMMAR_ENABLE_CPPTRACE=0 XGRAMMAR_LOG_CUSTOMIZE=1)
target_compile_options(xgrammar PRIVATE -w -O1)
set_target_properties(xgrammar PROPERTIES CXX_STANDARD 17)
