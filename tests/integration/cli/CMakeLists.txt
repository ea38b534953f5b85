find_package(nlohmann_json REQUIRED)

shapecache_add_test(cli_test
  SOURCES access_test.cc cli.cc doctor_test.cc log_test.cc lookup_test.cc manuals_test.cc
    pool_test.cc reconnect_test.cc replay_test.cc resize_test.cc run_test.cc state_file_test.cc
    transfer_test.cc
  LIBRARIES shapecache_fault_support shapecache_test_peers nlohmann_json::nlohmann_json util)
add_dependencies(cli_test shapecache_cli)
