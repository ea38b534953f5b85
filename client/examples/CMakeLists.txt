# shapecache_add_example(NAME source...): a program that uses the shared library, as a user's would.
function(shapecache_add_example name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE shapecache::client Threads::Threads)
endfunction()

shapecache_add_example(example_quickstart quickstart.cc)
shapecache_add_example(example_c row_sums.c)
shapecache_add_example(example_softmax softmax.cc)
shapecache_add_example(example_softmax_c softmax.c)
target_link_libraries(example_softmax_c PRIVATE m)
shapecache_add_example(example_device device.cc)
shapecache_add_example(example_worker worker.cc)

add_library(example_native_ops STATIC libnd4j/native_ops.cc)
target_link_libraries(example_native_ops PUBLIC shapecache::client)
shapecache_add_example(example_libnd4j libnd4j/reduce.cc)
target_link_libraries(example_libnd4j PRIVATE example_native_ops)
