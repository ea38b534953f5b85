#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "core/os/unique_fd.h"

namespace shapecache::cli {

// A shapecached in a fresh directory. Both go when this object does, or when this process ends in
// any way.
//
// A killed process cannot clean up, so a keeper does: a child that starts the daemon, and waits for
// the end of a pipe that only this process has open. It is in a session of its own, so signals for
// the command's process group reach neither it nor the daemon.
//
// Make it while the process has one thread.
class TemporaryDaemon {
 public:
  // One that is for a measurement starts empty, and its warnings are not passed on.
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

// Where this program is.
std::filesystem::path OwnDirectory();

}  // namespace shapecache::cli
