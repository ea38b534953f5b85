# A user's project. It finds an installed shapecache, or fetches the one at SHAPECACHE_GIT_URL.
cmake_minimum_required(VERSION 3.25)
project(consumer CXX)

if(SHAPECACHE_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(shapecache GIT_REPOSITORY ${SHAPECACHE_GIT_URL} GIT_TAG HEAD)
  FetchContent_MakeAvailable(shapecache)
else()
  find_package(shapecache 0.1 REQUIRED)
endif()

add_executable(shared_worker main.cc)
target_link_libraries(shared_worker PRIVATE shapecache::client)

add_executable(static_worker main.cc)
target_link_libraries(static_worker PRIVATE shapecache::client_static)
