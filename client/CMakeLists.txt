# libshapecache, shared and static, from one set of objects. It links nothing but the C and C++
# run-time libraries.
add_library(shapecache_client_objects OBJECT
  lib/async_sender.cc
  lib/attachment.cc
  lib/attachment_list.cc
  lib/call_stack.cc
  lib/channel.cc
  lib/checked_fd.cc
  lib/client.cc
  lib/client_lease.cc
  lib/daemon_link.cc
  lib/dialer.cc
  lib/failure.cc
  lib/fork_handoff.cc
  lib/handles.cc
  lib/old_pools.cc
  lib/pins.cc
  lib/pool_mapping.cc
  lib/private_cache.cc
  lib/private_copy.cc
  lib/process_state.cc
  lib/released_abi.cc
  lib/request_queue.cc
  lib/request_recorder.cc
  lib/session.cc
  lib/thread_cache.cc
  lib/warn.cc)
target_include_directories(shapecache_client_objects PUBLIC include)
target_link_libraries(shapecache_client_objects PUBLIC shapecache_core)
add_subdirectory(c)
add_subdirectory(device)

# For a shared object that has no code but ours. See kModuleIsOurs.
add_library(shapecache_own_module OBJECT lib/own_module.cc)
target_include_directories(shapecache_own_module PRIVATE ${PROJECT_SOURCE_DIR})

function(shapecache_add_client_library name kind)
  set(target shapecache_${name})
  add_library(${target} ${kind} lib/hit_path.cc
    $<TARGET_OBJECTS:shapecache_client_objects> $<TARGET_OBJECTS:shapecache_core>)
  add_library(shapecache::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME shapecache EXPORT_NAME ${name})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target}
    PUBLIC
      $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/core/include>
      $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/client/include>
      $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endfunction()

shapecache_add_client_library(client_static STATIC)
shapecache_add_client_library(client SHARED)
target_sources(shapecache_client PRIVATE $<TARGET_OBJECTS:shapecache_own_module>)
set_target_properties(shapecache_client PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION 0
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/libshapecache.map)
# Spares each hit and each release a call to __tls_get_addr, for a few words of static TLS. The
# archive does without, since it ends up in modules that Python and the JVM load late.
target_compile_options(shapecache_client PRIVATE -ftls-model=initial-exec)
# nodelete: threads that end after dlclose still run the library's clean-up.
target_link_options(shapecache_client PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libshapecache.map LINKER:-z,nodelete)
