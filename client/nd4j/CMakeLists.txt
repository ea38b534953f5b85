# libshapecache-nd4j.so, the JVM agent. It needs a JDK's headers to build, and links none of a JDK.
# Naming a component leaves out AWT, which a headless JDK lacks.
if(SHAPECACHE_BUILD_ND4J STREQUAL "AUTO")
  find_package(JNI QUIET OPTIONAL_COMPONENTS JVM)
else()
  find_package(JNI REQUIRED OPTIONAL_COMPONENTS JVM)
endif()
if(NOT JNI_FOUND)
  message(WARNING "The ND4J agent is not built: it needs a JDK (Debian: default-jdk-headless)")
  return()
endif()

# The half that knows libnd4j but no JVM. Whoever links it also supplies lending.h's functions.
add_library(shapecache_nd4j_hooks STATIC
  hooks.cc
  import_slot.cc
  libnd4j.cc
  pack_set.cc
  tad_request.cc)
target_include_directories(shapecache_nd4j_hooks PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(shapecache_nd4j_hooks PUBLIC shapecache_client_static ${CMAKE_DL_LIBS})

add_library(shapecache_nd4j_jvm OBJECT agent.cc class_rewriter.cc wrappers.cc)
target_link_libraries(shapecache_nd4j_jvm PUBLIC shapecache_nd4j_hooks JNI::JNI)

function(shapecache_add_agent target name lending)
  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map)
  add_library(${target} MODULE ${lending})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} LINK_DEPENDS ${exports})
  target_link_libraries(${target} PRIVATE shapecache_nd4j_jvm)
  # nodelete: libnd4j calls into it until the process ends.
  # A file in /usr/lib must have a soname, which CMake gives no module.
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${exports} LINKER:-z,nodelete LINKER:-soname,lib${name}.so)
endfunction()

shapecache_add_agent(shapecache_nd4j shapecache-nd4j lending.cc)
add_dependencies(shapecache_cli shapecache_nd4j)
