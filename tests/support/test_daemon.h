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

// Asks once each for shapes that this process has not asked for before, of at least `bytes` of
// payload in all, and holds none for long. Returns how many came as private copies. Such one-off
// keys evict each other, and leave older entries alone.
int64_t Flood(const Client& client, uint64_t bytes);
// The same, but it uses each shape a second time. So twice the pool's limit evicts whatever is
// neither held nor in use, and writes over it.
int64_t Churn(const Client& client, uint64_t bytes);

// Prints a daemon's log and aborts, if a sanitizer's report is in it. Clients go on without their
// daemon, so a test could otherwise pass after a sanitizer had ended the daemon.
void AbortOnSanitizerReport(const std::string& log);

struct DaemonOptions {
  uint64_t memory_limit = 256_MiB;
  std::string metrics_listen = "off";
  std::vector<std::string> flags;
};

// A real shapecached in a directory of its own. Whatever fails throws, with the daemon's log.
// That log is searched for a sanitizer's report at each restart and at the end.
class TestDaemon {
 public:
  // Starts it.
  explicit TestDaemon(DaemonOptions options = {});
  ~TestDaemon();

  // Returns once the daemon has logged that it is ready.
  void Start();
  void Kill();
  // Sends SIGTERM and returns the exit status.
  int Stop();

  // A strict client with a deadline that a loaded machine will not miss.
  [[nodiscard]] Client Connect() const;
  // A client with exactly these options, but for the directory.
  [[nodiscard]] Client Connect(ClientOptions options) const;

  // These use a client of their own.
  void Flood(uint64_t bytes) const { test::Flood(Connect(), bytes); }
  void Churn(uint64_t bytes) const { test::Churn(Connect(), bytes); }

  [[nodiscard]] Process& process() { return process_; }
  [[nodiscard]] std::string runtime_dir() const { return dir_.path() + "/run"; }
  // The log since the latest Start.
  [[nodiscard]] std::string log() const { return ReadFile(log_path()); }
  // Whether the log has `text`, or comes to have it.
  [[nodiscard]] bool Logs(const std::string& text) const {
    return Eventually([&] { return log().find(text) != std::string::npos; });
  }

 private:
  [[nodiscard]] std::string log_path() const { return dir_.path() + "/log"; }

  DaemonOptions options_;
  TempDir dir_;
  Process process_;
};

}  // namespace shapecache::test
