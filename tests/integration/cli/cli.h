// Runs the real `shapecache`.
#pragma once

#include <cstdint>
#include <ostream>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/test_daemon.h"

namespace shapecache::test {

using Arguments = std::vector<std::string>;

// A run whose standard output, if it is asked about, must be one JSON value.
struct CliRun : Finished {
  // These take a JSON pointer, such as "/shapes/entries".
  [[nodiscard]] std::string Json(const std::string& pointer) const;
  [[nodiscard]] int64_t Integer(const std::string& pointer) const;
  [[nodiscard]] double Real(const std::string& pointer) const;
  [[nodiscard]] size_t Size(const std::string& pointer) const;
};
void PrintTo(const CliRun& run, std::ostream* out);

// The command line, with a time-out that a loaded machine will not miss.
Arguments CliCommand(const TestDaemon& daemon, const Arguments& arguments);
CliRun Cli(const TestDaemon& daemon, const Arguments& arguments, const std::string& input = "");
// With exactly these arguments.
CliRun Cli(Arguments arguments, const std::vector<std::string>& environment = {});
// Runs `script` in bash with pipefail, where "$@" is the command line.
CliRun InShell(const std::string& script, const Arguments& command);

// Exited with `status`, and said `cause` on standard error.
testing::Matcher<const CliRun&> Fails(int status, const std::string& cause);
// Exited with 0, with nothing on standard error.
testing::Matcher<const CliRun&> Prints(const testing::Matcher<const std::string&>& out);

// Where a daemon with --grpc-listen=127.0.0.1:0 listens.
std::string TcpAddress(const TestDaemon& daemon);

// A key file of `count` different shapes.
std::string NumberedKeys(int count);
std::vector<std::string> SortedLines(const std::string& text);

}  // namespace shapecache::test
