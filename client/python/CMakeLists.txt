# The extension module shapecache._native. pyproject.toml packs it with the Python files.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

Python_add_library(shapecache_python MODULE WITH_SOABI
  native/arguments.cc
  native/arrays.cc
  native/batches.cc
  native/client.cc
  native/cpython.cc
  native/dtypes.cc
  native/handles.cc
  native/module.cc
  native/results.cc
  native/shape.cc
  native/shape_argument.cc
  native/waiting.cc
  native/warnings.cc)
target_include_directories(shapecache_python PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(shapecache_python PRIVATE SHAPECACHE_VERSION="${PROJECT_VERSION}")
target_link_libraries(shapecache_python PRIVATE shapecache::client_static shapecache_own_module)

# The library inside stays private, so that another copy in the process cannot be mixed up with it.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)
target_link_options(shapecache_python PRIVATE LINKER:--version-script=${exports})
set_target_properties(shapecache_python PROPERTIES
  OUTPUT_NAME _native
  LINK_DEPENDS ${exports}
  UNITY_BUILD OFF) # Each Python type's file has tables with the same local names.

install(TARGETS shapecache_python LIBRARY DESTINATION shapecache COMPONENT python EXCLUDE_FROM_ALL)
