# Native parts of the ND4J agent's tests. pytest runs them, since they need jars from Maven.
shapecache_add_agent(shapecache_nd4j_guarded shapecache-nd4j-guarded guarded_lending.cc)

add_executable(nd4j_answers_test answers_test.cc ${PROJECT_SOURCE_DIR}/client/nd4j/lending.cc)
target_link_libraries(nd4j_answers_test PRIVATE shapecache_nd4j_hooks GTest::gtest_main)
