#pragma once

#include <atomic>

namespace shapecache::server {

// The daemon's progress, as its health probes and its Stats call report it.
struct Status {
  std::atomic<bool> serving = false;  // True from the "ready" log line until a stop begins.
  std::atomic<bool> loading = false;  // True while it adds the keys of its state file.
};

}  // namespace shapecache::server
