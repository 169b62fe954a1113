# cpp-httplib is a header. Its own CMake target is not used, since that turns compression on.
find_path(HTTPLIB_INCLUDE_DIR httplib.h REQUIRED)

sordino_library(server sordino_cache sordino_chat sordino_detect sordino_json sordino_tokenizer OpenSSL::SSL PkgConfig::sodium
                prometheus-cpp::core spdlog::spdlog tomlplusplus::tomlplusplus)
target_include_directories(sordino_server SYSTEM PUBLIC ${HTTPLIB_INCLUDE_DIR})
