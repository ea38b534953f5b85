# Built on request: `./dev bench`.
find_package(benchmark QUIET)
find_package(absl QUIET)
find_package(TBB QUIET)
find_package(PkgConfig REQUIRED)
pkg_check_modules(HIREDIS QUIET IMPORTED_TARGET hiredis)
if(NOT (benchmark_FOUND AND absl_FOUND AND TBB_FOUND AND HIREDIS_FOUND))
  message(STATUS "No benchmarks: they need Google Benchmark, Abseil, oneTBB and hiredis")
  return()
endif()

add_executable(shapecache_bench EXCLUDE_FROM_ALL
  grpc_bench.cc
  hit_bench.cc
  libnd4j.cc
  memory_bench.cc
  miss_bench.cc
  table_bench.cc
  workloads.cc)
target_include_directories(shapecache_bench SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_compile_definitions(shapecache_bench PRIVATE SHAPECACHE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(shapecache_bench PRIVATE
  shapecache_test_support shapecache_text shapecache_proto
  absl::flat_hash_map TBB::tbb PkgConfig::HIREDIS benchmark::benchmark_main ${CMAKE_DL_LIBS})
add_custom_target(bench DEPENDS shapecache_bench shapecache_cli)

if(TARGET shapecache_nd4j)
  add_executable(shapecache_agent_bench EXCLUDE_FROM_ALL
    agent_hit_bench.cc ${PROJECT_SOURCE_DIR}/client/nd4j/lending.cc)
  target_link_libraries(shapecache_agent_bench PRIVATE
    shapecache_nd4j_hooks shapecache_text benchmark::benchmark)
  add_dependencies(bench shapecache_agent_bench)
endif()
