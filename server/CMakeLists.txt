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
pkg_check_modules(PROMETHEUS REQUIRED IMPORTED_TARGET prometheus-cpp-pull)
pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)
find_library(CIVETWEB civetweb REQUIRED DOC "Debian: libcivetweb-dev")
find_library(CIVETWEB_CPP civetweb-cpp REQUIRED DOC "Debian: libcivetweb-dev")
find_library(GRPC_REFLECTION grpc++_reflection REQUIRED DOC "Debian: libgrpc++-dev")

# gRPC serves health without a descriptor, which reflection needs to let tools call it.
set(health grpc/health/v1/health)
find_path(GRPC_PROTO_DIR ${health}.proto PATH_SUFFIXES share/grpc-proto
  PATHS ${CMAKE_SYSTEM_PREFIX_PATH} REQUIRED DOC "Debian: grpc-proto")
add_custom_command(
  OUTPUT ${health}.pb.h ${health}.pb.cc
  COMMAND ${PROTOC} --proto_path=${GRPC_PROTO_DIR} --cpp_out=. ${health}.proto
  VERBATIM)
add_library(shapecache_health_descriptor OBJECT ${health}.pb.cc)
target_include_directories(shapecache_health_descriptor SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(shapecache_health_descriptor PRIVATE PkgConfig::GRPC)
set_target_properties(shapecache_health_descriptor PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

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
  host/signals.cc
  host/tcp_address.cc
  host/threads.cc
  host/write_seal.cc
  main.cc
  metrics/metrics_server.cc
  metrics/probes.cc
  metrics/traffic.cc
  pool_admin.cc
  preload.cc
  resources.cc
  state_file.cc)
# CLI11 runs once, and compiles several times faster unoptimised.
set_source_files_properties(flags.cc PROPERTIES COMPILE_OPTIONS -O0)
target_link_libraries(shapecached PRIVATE
  shapecache_health_descriptor
  shapecache_local_server
  shapecache_log
  shapecache_pool
  shapecache_proto
  shapecache_text
  shapecache_tls
  Boost::headers
  CLI11::CLI11
  PkgConfig::PROMETHEUS
  PkgConfig::SYSTEMD
  ${CIVETWEB}
  ${CIVETWEB_CPP}
  ${GRPC_REFLECTION})
