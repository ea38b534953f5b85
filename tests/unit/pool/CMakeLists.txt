shapecache_add_test(pool_test
  SOURCES eviction_test.cc full_pool_test.cc hazard_test.cc heap_test.cc idle_room_test.cc
    layout_test.cc model_test.cc workload_change_test.cc
  LIBRARIES shapecache_pool shapecache_test_cases shapecache_test_patterns)
