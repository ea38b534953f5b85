# The writer's side of the arena. Only the daemon links it.
add_library(shapecache_pool STATIC
  arena.cc
  clock_hands.cc
  eviction_policy.cc
  heap.cc
  held_records.cc
  hottest_first.cc
  huge_pages.cc
  lease.cc
  lease_registry.cc
  offset_set.cc
  offset_tables.cc
  placement.cc
  pool.cc
  ranking.cc
  store.cc
  striped_trie.cc
  sweeper.cc
  tad_cache.cc
  window_search.cc)
target_link_libraries(shapecache_pool PUBLIC shapecache_internal)
