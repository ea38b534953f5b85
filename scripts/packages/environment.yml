# What the lists beside this file name for apt, from conda-forge. ./dev installs it in build/conda.
# It lacks Relacy, gVisor and promtool, so their tests are skipped.
channels:
  - conda-forge
  - nodefaults
dependencies:
  # To build.
  - ccache
  - cli11
  - cmake >=3.25
  - gcc
  - gxx
  - libboost-headers >=1.81
  - libgrpc >=1.51
  - ninja
  - nlohmann_json
  - openjdk =17
  - openssl
  - pkgconf
  - prometheus-cpp
  - rapidjson
  - spdlog
  - xxhash
  - zlib
  # To package, to run the demos and to test.
  - binutils
  - curl
  - git
  - gmock
  - groff
  - grpcurl
  - gtest
  - maven
  - patchelf
  - python
  - tar
  - unzip
  - zsh
