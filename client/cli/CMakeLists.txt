find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(shapecache_cli
  command_line.cc
  commands/admin.cc
  commands/describe.cc
  commands/doctor.cc
  commands/explain.cc
  commands/export.cc
  commands/health.cc
  commands/import.cc
  commands/inspect.cc
  commands/listing.cc
  commands/lookup.cc
  commands/replay.cc
  commands/run.cc
  commands/shape_arguments.cc
  commands/stats.cc
  doctor/directory.cc
  io/interrupt.cc
  io/json.cc
  io/output.cc
  io/process_state.cc
  io/progress.cc
  io/table.cc
  io/watch.cc
  main.cc
  replay/check.cc
  replay/footprint.cc
  replay/report.cc
  replay/sizing.cc
  replay/worker_group.cc
  replay/workers.cc
  replay/workload.cc
  rpc/daemon.cc
  rpc/endpoint.cc
  run/child.cc
  run/temporary_daemon.cc
  run/usage_report.cc)
set_target_properties(shapecache_cli PROPERTIES OUTPUT_NAME shapecache)
target_link_libraries(shapecache_cli PRIVATE
  shapecache_client_static shapecache_library_logs shapecache_proto shapecache_text shapecache_tls
  CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
# CLI11 runs once, and compiles several times faster unoptimised.
set_source_files_properties(command_line.cc PROPERTIES COMPILE_OPTIONS -O0)
# `run` finds the ND4J agent from its own place, so that an installed tree can be moved.
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR
  BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR} OUTPUT_VARIABLE libdir_from_bindir)
set_source_files_properties(commands/run.cc PROPERTIES
  COMPILE_DEFINITIONS SHAPECACHE_LIBDIR_FROM_BINDIR="${libdir_from_bindir}")
