find_package(OpenSSL REQUIRED)

add_library(shapecache_tls STATIC pem_files.cc)
target_link_libraries(shapecache_tls PUBLIC shapecache_internal PRIVATE OpenSSL::SSL)
