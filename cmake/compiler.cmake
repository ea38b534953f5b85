# Language level, visibility and warnings for every target of this project.

set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

add_compile_options(-Wall -Wextra -Wshadow -fno-semantic-interposition)
# In C++, GCC's -Wall leaves out unused constants. Level 1 reports those of sources, not of headers.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wunused-const-variable=1>)
# Options structs are filled with designated initialisers, which leave defaults out on purpose.
add_compile_options(-Wno-missing-field-initializers)
if(SHAPECACHE_WERROR)
  add_compile_options(-Werror)
endif()

find_package(Threads REQUIRED)
