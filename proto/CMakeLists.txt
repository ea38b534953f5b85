# The gRPC API's generated code: #include "shapecache/v1/shape_cache.grpc.pb.h".

find_package(PkgConfig REQUIRED)
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET GLOBAL grpc++ protobuf)
find_program(PROTOC protoc REQUIRED DOC "Debian: protobuf-compiler")
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED DOC "Debian: protobuf-compiler-grpc")

# Abseil's headers define other inline functions without NDEBUG, and those do not link against an
# Abseil that was built with it, as conda-forge's is.
target_compile_definitions(PkgConfig::GRPC INTERFACE NDEBUG)

set(generated)
foreach(stem shapecache/v1/shape_cache grpc/health/v1/health)
  set(outputs ${stem}.pb.h ${stem}.pb.cc ${stem}.grpc.pb.h ${stem}.grpc.pb.cc)
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND ${PROTOC} --proto_path=${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=. --grpc_out=.
            --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN} ${stem}.proto
    DEPENDS ${stem}.proto
    VERBATIM)
  list(APPEND generated ${outputs})
endforeach()

add_library(shapecache_proto STATIC ${generated})
target_include_directories(shapecache_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(shapecache_proto PUBLIC PkgConfig::GRPC)
# Generated code is not ours to lint, and its files all use the same local names.
set_target_properties(shapecache_proto PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)

# Newer releases of gRPC and protobuf log through Abseil.
pkg_check_modules(ABSL_LOG QUIET IMPORTED_TARGET
  absl_log_globals absl_log_initialize absl_log_sink absl_log_sink_registry)
add_library(shapecache_library_logs STATIC library_logs.cc)
target_include_directories(shapecache_library_logs PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(shapecache_library_logs PRIVATE
  SHAPECACHE_GRPC_HAS_OWN_LOG=$<VERSION_LESS:${GRPC_grpc++_VERSION},1.65>
  SHAPECACHE_PROTOBUF_HAS_OWN_LOG=$<VERSION_LESS:${GRPC_protobuf_VERSION},4>)
target_link_libraries(shapecache_library_logs
  PRIVATE PkgConfig::GRPC $<TARGET_NAME_IF_EXISTS:PkgConfig::ABSL_LOG>)
