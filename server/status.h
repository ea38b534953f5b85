#pragma once

#include <atomic>

namespace shapecache::server {

// How far the daemon has come, for those who watch it.
struct Status {
  std::atomic<bool> serving = false;  // From the "ready" line until a stop begins.
  std::atomic<bool> loading = false;  // It is adding the keys of its state file.
};

}  // namespace shapecache::server
