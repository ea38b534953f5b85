# conda-forge's Boost headers come with no CMake package, so they need CMake's own FindBoost.
if(POLICY CMP0167)
  cmake_policy(SET CMP0167 OLD)
endif()
find_package(Boost 1.81 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
add_library(shapecache_log STATIC log.cc)
target_link_libraries(shapecache_log
  PUBLIC shapecache_internal
  PRIVATE shapecache_text nlohmann_json::nlohmann_json spdlog::spdlog)

add_subdirectory(local)

find_package(CLI11 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(PROMETHEUS REQUIRED IMPORTED_TARGET prometheus-cpp-core)
find_library(GRPC_REFLECTION grpc++_reflection REQUIRED DOC "Debian: libgrpc++-dev")

add_executable(shapecached
  daemon.cc
  flags.cc
  grpc/acceptor.cc
  grpc/grpc_server.cc
  grpc/handlers.cc
  grpc/local_callers.cc
  grpc/offset_chunks.cc
  grpc/reply_budget.cc
  grpc/request_parser.cc
  host/directory_watcher.cc
  host/limits.cc
  host/peer_user.cc
  host/process_usage.cc
  host/runtime_directory.cc
  host/service_manager.cc
  host/signals.cc
  host/tcp_address.cc
  host/threads.cc
  host/write_seal.cc
  main.cc
  metrics/http_server.cc
  metrics/metrics_server.cc
  metrics/traffic.cc
  pool_admin.cc
  preload.cc
  resources.cc
  state_file.cc)
# CLI11 runs once, and compiles several times faster unoptimised.
set_source_files_properties(flags.cc PROPERTIES COMPILE_OPTIONS -O0)
target_link_libraries(shapecached PRIVATE
  shapecache_library_logs
  shapecache_local_server
  shapecache_log
  shapecache_pool
  shapecache_proto
  shapecache_text
  shapecache_tls
  Boost::headers
  CLI11::CLI11
  PkgConfig::PROMETHEUS
  ${GRPC_REFLECTION})
