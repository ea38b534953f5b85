#include <gtest/gtest.h>

#include "tests/support/test_daemon.h"

namespace shapecache::test {
namespace {

// Runs an example with a daemon of its own, in whose pool it must leave its TAD packs.
std::string OutputOf(const std::string& example, int packs = 1) {
  const TestDaemon daemon;
  const Finished run =
      RunProgram({ProgramPath(example)}, {"SHAPECACHE_RUNTIME_DIR=" + daemon.runtime_dir()});
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(daemon.Connect().Stats().tads.entries, packs) << run.err;
  return run.out;
}

TEST(Examples, Quickstart) {
  EXPECT_EQ(OutputOf("example_quickstart"), "4096 rows; row 1 starts at 768\n");
}

TEST(Examples, C) { EXPECT_EQ(OutputOf("example_c"), "row 0: 6\nrow 1: 15\n"); }

TEST(Examples, Softmax) {
  for (const char* example : {"example_softmax", "example_softmax_c"}) {
    EXPECT_EQ(OutputOf(example, 6), "axis 0: right\naxis 1: right\naxis 2: right\n");
  }
}

TEST(Examples, Device) {
  EXPECT_EQ(OutputOf("example_device"),
            "upload 32768 bytes to device 0\none copy\nfree on device 0\n");
}

TEST(Examples, Libnd4j) {
  EXPECT_EQ(OutputOf("example_libnd4j"),
            "sums along {0, 2}: 60 92 124\npool: 2 shapes, 1 TAD pack\n");
}

}  // namespace
}  // namespace shapecache::test
