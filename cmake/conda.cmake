# A toolchain file for the conda environment of scripts/packages/environment.yml, which is active.

set(CMAKE_C_COMPILER $ENV{CONDA_PREFIX}/bin/gcc)
set(CMAKE_CXX_COMPILER $ENV{CONDA_PREFIX}/bin/g++)

# The system's headers and libraries do not mix with those of conda's compiler.
list(APPEND CMAKE_PREFIX_PATH $ENV{CONDA_PREFIX})
set(CMAKE_IGNORE_PREFIX_PATH / /usr /usr/local)

# A JVM or a Python may have loaded the system's libstdc++, which is older than this compiler's,
# before it loads the agent or a binding.
set(CMAKE_MODULE_LINKER_FLAGS_INIT -static-libstdc++)
