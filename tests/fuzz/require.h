#pragma once

#include <cstdio>
#include <cstdlib>

namespace shapecache::test {

// Ends the program, which a fuzzer reports as a finding, unless `holds`.
inline void Require(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "broken promise: %s\n", promise);
  std::abort();
}

}  // namespace shapecache::test
