// What the fault tests share.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/fault/probes.h"
#include "tests/fault/workload.h"
#include "tests/support/harness.h"
#include "tests/support/test_daemon.h"

namespace shapecache::test {

using testing::HasSubstr;

inline constexpr uint64_t kSmallPool = 256_KiB;
inline const DaemonOptions kSmallDaemon{.memory_limit = kSmallPool,
                                        .metrics_listen = "127.0.0.1:0"};
// Falls back, but not because the machine is slow.
inline const ClientOptions kPatient{.deadline = std::chrono::seconds(60)};

inline constexpr const char* kNoGrpc = "this needs gRPC, which ThreadSanitizer cannot follow";
inline constexpr const char* kNoResidentBytes = "a sanitizer's own memory hides the program's";

// Runs `body` in a child, which exits with 0 unless an expectation fails in it.
inline Process Worker(const std::function<void()>& body) {
  return Process::Fork([&] {
    body();
    std::fflush(nullptr);
    return testing::Test::HasFailure() ? 1 : 0;
  });
}

// Counts steps, for processes to wait for each other.
class Steps {
 public:
  void Take() const { ++*count_; }
  void Await(int64_t count) const {
    if (!Eventually([&] { return taken() >= count; })) {
      throw std::runtime_error("step " + std::to_string(count) + " was never taken");
    }
  }
  [[nodiscard]] int64_t taken() const { return *count_; }

 private:
  Shared<std::atomic<int64_t>> count_;
};

// For a process that stops itself.
inline void AwaitStop(const Process& process) {
  siginfo_t ignored{};
  waitid(P_PID, process.pid(), &ignored, WSTOPPED | WEXITED | WNOWAIT);
}

inline void WaitToBeKilled() {
  for (;;) pause();
}

// "CODE: message" of the Error that `call` throws.
inline std::string ErrorOf(const std::function<void()>& call) try {
  call();
  return "(no error)";
} catch (const Error& error) {
  return std::to_string(static_cast<int>(error.code())) + ": " + error.what();
}

inline auto IsError(ErrorCode code, const std::string& part) {
  return testing::AllOf(testing::StartsWith(std::to_string(static_cast<int>(code)) + ": "),
                        HasSubstr(part));
}

// Returns what `shapecache clear --json` prints.
inline std::string ClearPool(const TestDaemon& daemon) {
  const Finished clear = RunProgram(JsonCliCommand(daemon, "clear"));
  EXPECT_EQ(clear.status, 0) << clear.err;
  return clear.out;
}

}  // namespace shapecache::test
