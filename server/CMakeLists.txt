add_subdirectory(local)

find_package(CLI11 REQUIRED)
find_package(spdlog REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(PROMETHEUS REQUIRED IMPORTED_TARGET prometheus-cpp-pull)
pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)
find_library(GRPC_REFLECTION grpc++_reflection REQUIRED DOC "Debian: libgrpc++-dev")

add_executable(shapecached
  daemon.cc
  flags.cc
  grpc/acceptor.cc
  grpc/grpc_server.cc
  grpc/handlers.cc
  grpc/offset_chunks.cc
  grpc/tls.cc
  host/limits.cc
  host/runtime_directory.cc
  host/signals.cc
  host/tcp_address.cc
  log.cc
  main.cc
  metrics/metrics_server.cc
  metrics/traffic.cc
  preload.cc)
target_link_libraries(shapecached PRIVATE
  shapecache_local_server
  shapecache_pool
  shapecache_proto
  shapecache_text
  CLI11::CLI11
  spdlog::spdlog
  OpenSSL::SSL
  PkgConfig::PROMETHEUS
  PkgConfig::SYSTEMD
  ${GRPC_REFLECTION})
