find_package(ZLIB REQUIRED)
shapecache_add_test(shape_test
  SOURCES cases_test.cc key_file_test.cc parse_test.cc reshape_test.cc shape_test.cc tad_test.cc
  LIBRARIES shapecache_test_cases shapecache_test_process shapecache_text ZLIB::ZLIB)
