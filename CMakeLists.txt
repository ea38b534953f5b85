cmake_minimum_required(VERSION 3.25)
project(shapecache
  VERSION 0.1.0
  DESCRIPTION "One pool of tensor shapes and TAD packs per host, in shared memory"
  LANGUAGES C CXX)

# As a subproject only the client library is built, which needs neither gRPC nor Boost.
option(SHAPECACHE_BUILD_PROGRAMS "Build shapecached and the CLI" ${PROJECT_IS_TOP_LEVEL})
option(SHAPECACHE_BUILD_PYTHON "Build the Python extension module" OFF)
set(SHAPECACHE_BUILD_ND4J AUTO CACHE STRING
  "Build the ND4J agent with the programs: ON, OFF, or AUTO for wherever there is a JDK")
option(SHAPECACHE_WERROR "Treat warnings as errors" OFF)
if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests, benchmarks and examples" ${SHAPECACHE_BUILD_PROGRAMS})
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endif()

include(GNUInstallDirs)
include(cmake/compiler.cmake)

add_subdirectory(core)
add_subdirectory(client)
if(SHAPECACHE_BUILD_PYTHON)
  add_subdirectory(client/python)
endif()
if(SHAPECACHE_BUILD_PROGRAMS)
  add_subdirectory(core/pool)
  add_subdirectory(core/text)
  add_subdirectory(core/tls)
  add_subdirectory(proto)
  add_subdirectory(server)
  add_subdirectory(client/cli)
  if(SHAPECACHE_BUILD_ND4J)
    add_subdirectory(client/nd4j)
  endif()
  if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
    enable_testing()
    add_subdirectory(client/examples)
    add_subdirectory(tests)
  endif()
endif()

include(cmake/install.cmake)
