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

add_library(shapecache_bench_workloads STATIC EXCLUDE_FROM_ALL libnd4j.cc workloads.cc)
target_compile_definitions(shapecache_bench_workloads
  PRIVATE SHAPECACHE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(shapecache_bench_workloads
  PUBLIC shapecache_test_support shapecache_text benchmark::benchmark ${CMAKE_DL_LIBS})

add_executable(shapecache_forking_worker EXCLUDE_FROM_ALL forking_worker.cc)
target_link_libraries(shapecache_forking_worker PRIVATE shapecache::client)

add_executable(shapecache_bench EXCLUDE_FROM_ALL
  contention_bench.cc
  full_pool_bench.cc
  grpc_bench.cc
  hit_bench.cc
  memory_bench.cc
  miss_bench.cc
  table_bench.cc)
target_include_directories(shapecache_bench SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(shapecache_bench PRIVATE
  shapecache_bench_workloads shapecache_proto
  absl::flat_hash_map TBB::tbb PkgConfig::HIREDIS benchmark::benchmark_main)
add_dependencies(shapecache_bench shapecache_forking_worker)

add_executable(shapecache_hit_timer EXCLUDE_FROM_ALL hit_timer.cc)
target_link_libraries(shapecache_hit_timer PRIVATE shapecache_bench_workloads)
# This makes the run path one that LD_LIBRARY_PATH overrides.
target_link_options(shapecache_hit_timer PRIVATE LINKER:--enable-new-dtags)

add_executable(shapecache_hit_ratios EXCLUDE_FROM_ALL hit_ratios.cc)
target_link_libraries(shapecache_hit_ratios PRIVATE shapecache_pool shapecache_test_patterns)

add_custom_target(bench
  DEPENDS shapecache_bench shapecache_hit_ratios shapecache_hit_timer shapecache_cli)

# The release's library, with this build's compiler and flags. `./dev bench` unpacks its source.
set(released_source ${PROJECT_SOURCE_DIR}/build/released/source)
if(EXISTS ${released_source})
  include(ExternalProject)
  ExternalProject_Add(shapecache_released_library
    SOURCE_DIR ${released_source}
    BINARY_DIR ${PROJECT_BINARY_DIR}/released
    CMAKE_ARGS
      -DSHAPECACHE_BUILD_PROGRAMS=OFF
      -DCMAKE_BUILD_TYPE=${CMAKE_BUILD_TYPE}
      -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
      -DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}
      -DCMAKE_CXX_FLAGS_RELEASE=${CMAKE_CXX_FLAGS_RELEASE}
    BUILD_COMMAND ${CMAKE_COMMAND} --build . --target shapecache_client
    BUILD_ALWAYS ON
    INSTALL_COMMAND ""
    EXCLUDE_FROM_ALL ON)
  add_dependencies(bench shapecache_released_library)
endif()

if(TARGET shapecache_nd4j)
  add_executable(shapecache_agent_bench EXCLUDE_FROM_ALL
    agent_hit_bench.cc ${PROJECT_SOURCE_DIR}/client/nd4j/lending.cc)
  target_link_libraries(shapecache_agent_bench PRIVATE
    shapecache_nd4j_hooks shapecache_text benchmark::benchmark)
  add_dependencies(bench shapecache_agent_bench)
endif()
