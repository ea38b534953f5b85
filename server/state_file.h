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
  std::string path;  // Empty if there is none.
  std::chrono::milliseconds interval = std::chrono::minutes(5);
};

// Keeps the pool's keys in a key file, hottest first, so that the next daemon starts warm.
//
// Invariants:
// 1. The file is replaced in one step, and only by one that is complete and on the disk.
// 2. It is not replaced until it has been loaded, to its end or until the pool is full.
// 3. A damaged file is not replaced until it has been copied to FILE.damaged.
class StateFile {
 public:
  // Throws Error(kInvalidArgument) if the file could never be saved, or exists and cannot be read.
  StateFile(StateFileOptions options, LivePool& pool, Status& status);

  // Loads the file, and then saves it at each interval, on a thread of its own.
  void Start();
  // Ends that thread, and saves once more.
  void Finish();

 private:
  void Run(const std::stop_token& stop);
  // These two return false if they were stopped, and the first also if it has failed and logged
  // why.
  bool Load(const std::stop_token& stop);
  bool LoadInto(uint64_t pool_number, const std::stop_token& stop);
  // Returns the number of keys, or nothing if it was stopped, or has failed and logged why.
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
