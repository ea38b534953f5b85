# The recorded cases and the naive calculations, which other tests use too.
find_package(nlohmann_json REQUIRED)
add_library(shapecache_test_cases STATIC ../../support/cases.cc ../../support/naive_tad.cc)
set_source_files_properties(../../support/cases.cc PROPERTIES
  COMPILE_OPTIONS "${SHAPECACHE_TEST_OPTIONS}"
  COMPILE_DEFINITIONS SHAPECACHE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(shapecache_test_cases
  PUBLIC shapecache_internal
  PRIVATE shapecache_text nlohmann_json::nlohmann_json)

# Not linked with shapecache_test_support, which would make these tests wait for the daemon's build.
find_package(ZLIB REQUIRED)
shapecache_add_test(shape_test
  SOURCES
    ../../support/process.cc
    cases_test.cc
    key_file_test.cc
    parse_test.cc
    reshape_test.cc
    shape_test.cc
    tad_test.cc
  LIBRARIES shapecache_test_cases shapecache_text ZLIB::ZLIB)
