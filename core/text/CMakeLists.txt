# Text in and out, for the programs and the tests. Of this folder, the client library has only
# byte_size.cc and printable.cc, which the parent folder builds.
find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/encodedstream.h REQUIRED DOC "Debian: rapidjson-dev")

add_library(shapecache_text STATIC
  described_shape.cc
  input_file.cc
  key_file.cc
  key_line.cc
  line_reader.cc
  manual.cc
  output_file.cc
  parse.cc
  pasted_shape.cc
  request.cc
  seconds.cc
  suggestion.cc
  trace.cc
  variables.cc)
target_include_directories(shapecache_text SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
target_link_libraries(shapecache_text
  PUBLIC shapecache_internal
  PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB)
