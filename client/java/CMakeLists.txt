# The jar's native library. Maven runs this, and passes JAVA_HOME and JNI_OUTPUT_DIR.
cmake_minimum_required(VERSION 3.25)
set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
project(shapecache_jni LANGUAGES CXX)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

add_subdirectory(../.. shapecache EXCLUDE_FROM_ALL)
include(../../cmake/compiler.cmake)
# Naming a component leaves out AWT, which a headless JDK lacks.
find_package(JNI REQUIRED COMPONENTS JVM)

add_library(shapecache_jni MODULE
  src/main/cpp/binder_jni.cc
  src/main/cpp/bridge.cc
  src/main/cpp/client_jni.cc
  src/main/cpp/shape_jni.cc)
target_include_directories(shapecache_jni PRIVATE ${shapecache_SOURCE_DIR})
target_include_directories(shapecache_jni SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/include)
# A function that differs from its declaration in Java would otherwise fail only when it is called.
target_compile_options(shapecache_jni PRIVATE -Werror=missing-declarations)
target_link_libraries(shapecache_jni
  PRIVATE JNI::JNI shapecache::client_static shapecache_own_module ${CMAKE_DL_LIBS})

set(exports ${PROJECT_SOURCE_DIR}/src/main/cpp/exports.map)
# nodelete: other class loaders and threads use the library after the one that loaded it is gone.
target_link_options(shapecache_jni PRIVATE
  LINKER:--version-script=${exports} LINKER:--no-undefined LINKER:--strip-all LINKER:-z,nodelete)
set_target_properties(shapecache_jni PROPERTIES
  LINK_DEPENDS ${exports}
  LIBRARY_OUTPUT_DIRECTORY ${JNI_OUTPUT_DIR})
