shapecache_add_test(pool_test
  SOURCES eviction_test.cc hazard_test.cc heap_test.cc layout_test.cc model_test.cc
  LIBRARIES shapecache_pool shapecache_test_cases)

# These are long and start no thread, so they are apart from what TSan runs.
shapecache_add_test(policy_test
  SOURCES full_pool_test.cc idle_room_test.cc workload_change_test.cc
  LIBRARIES shapecache_pool shapecache_test_cases shapecache_test_patterns)
set_target_properties(policy_test PROPERTIES UNITY_BUILD OFF) # Each file has a kLimit of its own.
