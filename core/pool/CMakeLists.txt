# The writer's side of the arena. Only the daemon links it.
add_library(shapecache_pool STATIC
  arena.cc
  eviction_policy.cc
  heap.cc
  interner.cc
  lease.cc
  lease_registry.cc
  pool.cc
  store.cc
  striped_tries.cc
  sweeper.cc
  table_cache.cc)
target_link_libraries(shapecache_pool PUBLIC shapecache_internal)
