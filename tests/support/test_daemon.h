#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "shapecache/client.h"
#include "tests/support/process.h"

namespace shapecache::test {

// NOLINTBEGIN(google-runtime-int): the language fixes a literal operator's parameter.
constexpr uint64_t operator""_KiB(unsigned long long count) { return count << 10; }
constexpr uint64_t operator""_MiB(unsigned long long count) { return count << 20; }
// NOLINTEND(google-runtime-int)

// A program of this build, such as "shapecached" or "shapecache".
std::string ProgramPath(const std::string& name);

// A different float32 shape of rank 3 for each `index`.
Shape NumberedShape(int64_t index);

struct DaemonOptions {
  uint64_t memory_limit = 256_MiB;
  std::string metrics_listen = "off";
  std::vector<std::string> flags;
};

// A real shapecached in a directory of its own. Whatever fails throws, with the daemon's log.
class TestDaemon {
 public:
  // Starts it.
  explicit TestDaemon(DaemonOptions options = {});

  // Returns once the daemon has logged that it is ready.
  void Start();
  void Kill();
  // Sends SIGTERM and returns the exit status.
  int Stop();

  // A strict client with a deadline that a loaded machine will not miss.
  [[nodiscard]] Client Connect() const;
  // A client with exactly these options, but for the directory.
  [[nodiscard]] Client Connect(ClientOptions options) const;

  // Interns shapes that nobody has asked for before, of at least `bytes` of payload in all.
  void Churn(uint64_t bytes);

  [[nodiscard]] Process& process() { return process_; }
  [[nodiscard]] std::string runtime_dir() const { return dir_.path() + "/run"; }
  // The log since the latest Start.
  [[nodiscard]] std::string log() const { return ReadFile(log_path()); }

 private:
  [[nodiscard]] std::string log_path() const { return dir_.path() + "/log"; }

  DaemonOptions options_;
  TempDir dir_;
  Process process_;
  int64_t churned_ = 0;
};

}  // namespace shapecache::test
