# Strict C99, to show that shapecache.h needs no more.
add_executable(c_api_checks c_api_checks.c)
set_target_properties(c_api_checks PROPERTIES C_STANDARD_REQUIRED ON C_EXTENSIONS OFF)
target_compile_options(c_api_checks PRIVATE -pedantic-errors -Wstrict-prototypes)
target_link_libraries(c_api_checks PRIVATE shapecache::client)

# The C++ worker of tests/python/test_languages.py.
add_executable(holding_worker holding_worker.cc)
target_link_libraries(holding_worker PRIVATE shapecache::client)

foreach(library client client_static)
  add_executable(leaking_${library} leaking_worker.cc)
  set_target_properties(leaking_${library} PROPERTIES ENABLE_EXPORTS ON)
  target_link_libraries(leaking_${library} PRIVATE shapecache::${library})
endforeach()

shapecache_add_test(bindings_test
  SOURCES c_api_test.cc device_mirror_test.cc examples_test.cc toolkit_test.cc
  LIBRARIES shapecache_test_support)
target_compile_definitions(bindings_test PRIVATE
  SHAPECACHE_LIBRARY="$<TARGET_FILE:shapecache_client>"
  SHAPECACHE_NM="${CMAKE_NM}"
  SHAPECACHE_READELF="${CMAKE_READELF}")
add_dependencies(bindings_test
  c_api_checks example_c example_device example_libnd4j example_quickstart example_softmax
  example_softmax_c leaking_client leaking_client_static)

# Its pins and its client last as long as the process, so it is a program of its own.
shapecache_add_test(native_ops_test
  SOURCES native_ops_test.cc
  LIBRARIES example_native_ops shapecache_test_support)
