// The daemon's log: spdlog's default logger, behind a header that is cheap to include.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace shapecache::server {

enum class Severity { kDebug, kInfo, kWarning, kError };

// Sends the log to standard error.
void StartLogging();

// Call these two before any other thread starts. `level` is one of spdlog's names for a level.
void SetLogLevel(const std::string& level);
void LogAsJson();

// Thread-safe. Writes one line, whatever bytes `message` has.
void Log(Severity severity, std::string_view message);

// Logs one kind of trouble that a client can cause in a loop.
//
// Thread-safe.
class TroubleLog {
 public:
  // Logs a warning, unless there was one in the last few seconds. In that case the message is
  // logged at the debug level, and the next warning says how many were left out.
  void Warn(std::string_view message);

 private:
  std::atomic<std::chrono::steady_clock::time_point> next_warning_;
  std::atomic<uint64_t> left_out_ = 0;
};

}  // namespace shapecache::server
