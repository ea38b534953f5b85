add_library(shapecache_fault_support STATIC child_hook.cc probes.cc workload.cc)
target_link_libraries(shapecache_fault_support PUBLIC shapecache_test_support)
# ThreadSanitizer cannot follow gRPC, so nothing runs the CLI under it.
if(NOT CMAKE_CXX_FLAGS MATCHES "sanitize=thread")
  add_dependencies(shapecache_fault_support shapecache_cli)
endif()

shapecache_add_test(fault_test
  SOURCES
    async_misses_test.cc
    caps_test.cc
    closed_descriptors_test.cc
    fallback_test.cc
    fork_handlers_test.cc
    fork_limits_test.cc
    fork_test.cc
    limits_test.cc
    memory_test.cc
    old_arena_test.cc
    restart_test.cc
    waiting_test.cc
    workers_test.cc
  LIBRARIES shapecache_fault_support shapecache_test_peers)

shapecache_add_test(static_library_test
  SOURCES static_library_test.cc
  LIBRARIES shapecache_test_process shapecache::client_static)

add_subdirectory(soak)
