#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>

#include "server/live_pool.h"
#include "server/log.h"
#include "server/status.h"

namespace shapecache::server {

struct StateFileOptions {
  std::string path;  // Empty if the daemon keeps no state file.
  std::chrono::milliseconds interval = std::chrono::minutes(5);
};

// Saves the pool's keys to a key file, hottest first, so that the next daemon can load them and
// start with a warm cache.
//
// Invariants:
// 1. The file is replaced atomically, and only by one that is complete and synced to disk.
// 2. It is not replaced until it has been loaded, to its end or until the pool is full.
// 3. A damaged file is not replaced until it has been copied to FILE.damaged.
class StateFile {
 public:
  // Throws Error(kInvalidArgument) if the file could never be saved, or exists and cannot be read.
  StateFile(StateFileOptions options, LivePool& pool, Status& status);

  // Loads the file, and then saves it at each interval, on a thread of its own.
  void Start();
  // Stops that thread and, if the file has been loaded, saves once more.
  void Finish();

 private:
  void Run(const std::stop_token& stop);
  // These two return false if `stop` interrupted them. Load also returns false after logging a
  // failure. LoadInto returns true early if a resize replaces the pool, and Load then starts again.
  bool Load(const std::stop_token& stop);
  bool LoadInto(uint64_t pool_number, const std::stop_token& stop);
  // Returns the number of keys saved, or nullopt if it was stopped, or has failed and logged why.
  std::optional<uint64_t> Save(const std::stop_token& stop);

  const StateFileOptions options_;
  LivePool& pool_;
  Status& status_;
  // Only the thread uses these while it runs.
  bool loaded_ = false;
  bool damaged_ = false;
  TroubleLog failures_;
  std::jthread thread_;
};

}  // namespace shapecache::server
