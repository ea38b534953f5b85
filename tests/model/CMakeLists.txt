# Relacy replaces the allocator and switches stacks, which sanitizers cannot follow.
if(CMAKE_CXX_FLAGS MATCHES "sanitize=")
  return()
endif()

find_path(RELACY_INCLUDE_DIR relacy/relacy.hpp)
if(NOT RELACY_INCLUDE_DIR)
  # conda-forge has no Relacy. This stand-in shows up among the skipped tests.
  add_test(NAME HazardModel.NeedsRelacy COMMAND false)
  set_tests_properties(HazardModel.NeedsRelacy PROPERTIES SKIP_RETURN_CODE 1)
  return()
endif()
shapecache_add_test(model_test SOURCES hazard_model_test.cc LIBRARIES shapecache_internal)
target_include_directories(model_test SYSTEM PRIVATE ${RELACY_INCLUDE_DIR})
# Relacy replaces operator delete only in its unsized form.
target_compile_options(model_test PRIVATE -O1 -fno-sized-deallocation)
