#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "core/os/unique_fd.h"

namespace shapecache::cli {

// Runs a shapecached in a new temporary directory. The daemon is killed and the directory removed
// when this object is destroyed, or when this process ends in any way.
//
// A killed process cannot clean up, so a child process called the keeper does. It starts the
// daemon, and then waits for end-of-file on a pipe whose writing end only this process has. It is
// in a session of its own, so signals for the command's process group reach neither it nor the
// daemon.
//
// Construct it while the process has only one thread.
class TemporaryDaemon {
 public:
  // A daemon for kMeasurement ignores SHAPECACHE_PRELOAD, so it starts empty, and its warnings are
  // not printed.
  enum class Purpose { kCommand, kMeasurement };

  // Returns once the daemon is serving. Throws Error, with the daemon's log, if it does not start.
  TemporaryDaemon(Purpose purpose, std::optional<uint64_t> memory_limit);
  TemporaryDaemon(const TemporaryDaemon&) = delete;
  TemporaryDaemon& operator=(const TemporaryDaemon&) = delete;
  ~TemporaryDaemon() { Remove(); }

  [[nodiscard]] const std::string& runtime_dir() const { return runtime_dir_; }

 private:
  void Remove() noexcept;

  const std::string runtime_dir_;
  internal::UniqueFd lifeline_;  // The pipe's writing end.
  pid_t keeper_ = -1;
};

// Returns the directory that contains this program's executable.
std::filesystem::path OwnDirectory();

}  // namespace shapecache::cli
