# What the client library and the daemon both need. An object library, so that the installed static
# client is one archive.
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED DOC "xxHash's headers (Debian: libxxhash-dev)")

add_library(shapecache_core OBJECT
  arena/key_hash.cc
  arena/lease_file.cc
  arena/record.cc
  arena/table_family.cc
  os/descriptor_message.cc
  os/mapping.cc
  os/runtime_dir.cc
  os/standard_streams.cc
  os/unique_fd.cc
  os/unix_socket.cc
  text/byte_size.cc
  text/printable.cc
  wire/frame.cc
  wire/handshake.cc
  wire/messages.cc
  wire/miss_queue.cc)
add_subdirectory(shape)
target_include_directories(shapecache_core PUBLIC ${PROJECT_SOURCE_DIR} include)
target_include_directories(shapecache_core SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_compile_definitions(shapecache_core PUBLIC SHAPECACHE_VERSION="${PROJECT_VERSION}")
target_link_libraries(shapecache_core PUBLIC Threads::Threads)

# The same objects as an archive, which CMake passes on to indirect dependents.
add_library(shapecache_internal STATIC EXCLUDE_FROM_ALL)
target_link_libraries(shapecache_internal PUBLIC shapecache_core)
