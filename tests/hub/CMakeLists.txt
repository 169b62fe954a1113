sordino_test(hub sordino_hub)
target_include_directories(hub_test SYSTEM PRIVATE ${HTTPLIB_INCLUDE_DIR})
