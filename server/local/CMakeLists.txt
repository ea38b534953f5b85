# What the daemon answers to a client's frames, with no I/O. The fuzzers link this alone.
add_library(shapecache_attached_client STATIC attached_client.cc)
target_link_libraries(shapecache_attached_client PUBLIC shapecache_pool)

add_library(shapecache_local_server STATIC
  async_misses.cc connection.cc fork_inbox.cc hello_reader.cc local_server.cc)
target_link_libraries(shapecache_local_server
  PUBLIC shapecache_pool
  PRIVATE shapecache_attached_client shapecache_log Boost::headers)
