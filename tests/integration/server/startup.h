#pragma once

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/harness.h"

namespace shapecache::test {

// Starts daemons by hand, in a directory that any user can write to.
class Startup : public testing::Test {
 protected:
  Startup() { chmod(dir_.path().c_str(), 01777); }
  ~Startup() override { AbortOnSanitizerReport(log()); }

  [[nodiscard]] std::string Path(const std::string& name) const { return dir_.path() + "/" + name; }
  [[nodiscard]] std::string run_dir() const { return Path("run"); }
  [[nodiscard]] std::string log() const { return ReadFile(Path("log")); }

  // A later flag overrides an earlier one.
  [[nodiscard]] Strings Daemon(const Strings& flags = {}) const {
    return Strings{program, "--metrics-listen=off", "--runtime-dir=" + run_dir()} + flags;
  }

  [[nodiscard]] Process Start(const Strings& command, const Strings& environment = {}) const {
    AbortOnSanitizerReport(log());
    std::filesystem::remove(Path("log"));
    Process daemon = Process::Spawn(command, Path("log"), environment);
    EXPECT_TRUE(Eventually([&] { return Logged("ready") || !daemon.running(); }));
    EXPECT_TRUE(daemon.running()) << log();
    return daemon;
  }

  [[nodiscard]] bool Logged(const std::string& text) const {
    return log().find(text) != std::string::npos;
  }

  void ExpectRefusal(const Strings& command, int status,
                     const testing::Matcher<std::string>& message) const {
    // Caps that any `ulimit -Hn` allows, so that no warning precedes the refusal.
    const Finished daemon =
        RunProgram(command, {"SHAPECACHE_MAX_CLIENTS=8", "SHAPECACHE_MAX_GRPC_CONNECTIONS=8"});
    EXPECT_EQ(daemon.status, status) << daemon.err;
    EXPECT_THAT(daemon.err, message);
    EXPECT_EQ(std::ranges::count(daemon.err, '\n'), 1) << daemon.err;
    EXPECT_FALSE(std::filesystem::exists(run_dir()));
  }

  [[nodiscard]] Client Connect() const {
    return Client::Connect(
        {.runtime_dir = run_dir(), .deadline = std::chrono::minutes(1), .strict = true});
  }

  std::string program = ProgramPath("shapecached");

 private:
  TempDir dir_;
};

}  // namespace shapecache::test
