# find_package(shapecache) gives shapecache::client and shapecache::client_static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/shapecache-targets.cmake")
