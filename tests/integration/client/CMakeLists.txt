shapecache_add_test(client_test
  SOURCES
    answers_test.cc
    bad_peer_test.cc
    handles_test.cc
    handshake_test.cc
    huge_pages_test.cc
    sharing_test.cc
    tables_test.cc
  LIBRARIES shapecache_test_support shapecache_test_cases shapecache_test_peers shapecache_text)
