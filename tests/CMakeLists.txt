find_package(GTest REQUIRED)
include(GoogleTest)

# Tests spend their time in the code under test, and compile several times faster unoptimised.
set(SHAPECACHE_TEST_OPTIONS -O0)

# shapecache_add_test(NAME SOURCES file... LIBRARIES target...): one GoogleTest program.
function(shapecache_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${name} PRIVATE ${SHAPECACHE_TEST_OPTIONS})
  target_compile_definitions(${name} PRIVATE SHAPECACHE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300 LABELS ${name})
endfunction()

add_subdirectory(support)
add_subdirectory(unit/shape)
add_subdirectory(unit/pool)
add_subdirectory(integration/client)
add_subdirectory(integration/c)
add_subdirectory(integration/server)
add_subdirectory(integration/cli)
add_subdirectory(fault)
add_subdirectory(fuzz)
add_subdirectory(bench)
