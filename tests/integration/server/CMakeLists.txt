shapecache_add_test(server_test
  SOURCES
    api_test.cc
    foreign_clients_test.cc
    host_test.cc
    metrics_test.cc
    peers_test.cc
    reply_budget_test.cc
    rpc.cc
    stalled_reader.cc
    startup_test.cc
  LIBRARIES shapecache_proto shapecache_test_cases shapecache_test_peers)
target_compile_definitions(server_test PRIVATE PROTOC="${PROTOC}")
add_dependencies(server_test shapecache_cli)
