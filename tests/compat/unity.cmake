# Included after the release's project(). It compiles each target as one translation unit, which
# spares most of the time that goes into gRPC's and the standard library's headers.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# Leaves out a file whose local names clash with another file's.
function(compile_alone directory source)
  set_source_files_properties(${directory}/${source}
    DIRECTORY ${directory} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

function(compile_clashing_files_alone)
  compile_alone(core shape/validate.cc)
  if(SHAPECACHE_BUILD_PROGRAMS)
    compile_alone(core/text parse.cc)
    compile_alone(server grpc/handlers.cc)
  endif()
endfunction()
cmake_language(DEFER CALL compile_clashing_files_alone)
