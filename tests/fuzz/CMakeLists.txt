option(SHAPECACHE_FUZZ "Link the fuzz targets with libFuzzer (use the fuzz preset)" OFF)
if(SHAPECACHE_FUZZ AND NOT CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  message(FATAL_ERROR "SHAPECACHE_FUZZ needs Clang: configure with `cmake --preset fuzz`")
endif()

# Builds every fuzz target, and nothing that needs gRPC.
add_custom_target(fuzzers)

add_library(shapecache_fuzz_main INTERFACE)
if(SHAPECACHE_FUZZ)
  set(replay_only -runs=0)
  target_compile_options(shapecache_fuzz_main INTERFACE -fsanitize=fuzzer,address,undefined)
  target_link_options(shapecache_fuzz_main INTERFACE -fsanitize=fuzzer,address,undefined)
else()
  add_library(shapecache_fuzz_replay STATIC replay_main.cc)
  target_link_libraries(shapecache_fuzz_main INTERFACE shapecache_fuzz_replay)
  target_compile_options(shapecache_fuzz_main INTERFACE ${SHAPECACHE_TEST_OPTIONS})
endif()

# shapecache_add_fuzzer(NAME SOURCES file... LIBRARIES target...): the program NAME_fuzzer, and a
# test that runs it on each file of corpus/NAME. Add what a fuzzer finds to that directory.
function(shapecache_add_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_fuzzer ${arg_SOURCES})
  target_link_libraries(${name}_fuzzer PRIVATE ${arg_LIBRARIES} shapecache_fuzz_main)
  add_dependencies(fuzzers ${name}_fuzzer)
  add_test(NAME FuzzCorpus.${name}
    COMMAND ${name}_fuzzer ${CMAKE_CURRENT_SOURCE_DIR}/corpus/${name} ${replay_only})
  set_tests_properties(FuzzCorpus.${name} PROPERTIES TIMEOUT 300 LABELS fuzz)
endfunction()

shapecache_add_fuzzer(raw_words SOURCES raw_words_fuzzer.cc LIBRARIES shapecache_test_cases)
shapecache_add_fuzzer(key_file SOURCES key_file_fuzzer.cc LIBRARIES shapecache_text)
shapecache_add_fuzzer(shape_parser SOURCES shape_parser_fuzzer.cc LIBRARIES shapecache_text)
shapecache_add_fuzzer(local_protocol
  SOURCES local_protocol_fuzzer.cc LIBRARIES shapecache_attached_client)
shapecache_add_fuzzer(hostile_lease SOURCES hostile_lease_fuzzer.cc LIBRARIES shapecache_pool)
