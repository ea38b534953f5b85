#pragma once

#include <stop_token>
#include <thread>

#include "server/host/runtime_directory.h"

namespace shapecache::server {

// Stops a daemon that has lost one of its files. Nobody can reach such a daemon, and making the
// files again would not do, since workers of protocol 1 may hold the old fork.lock.
//
// It polls, on a thread of its own: inotify would miss a mount, or the renaming of a parent.
class DirectoryWatcher {
 public:
  // `directory` has all its files by now. On a loss this logs it and calls RequestStop.
  explicit DirectoryWatcher(const RuntimeDirectory& directory);

  // Stops watching, and returns whether a file was lost. Call it at most once.
  [[nodiscard]] bool Finish();

 private:
  void Watch(const std::stop_token& stop);

  const RuntimeDirectory& directory_;
  bool lost_a_file_ = false;  // Belongs to the thread until it is joined.
  std::jthread thread_;
};

}  // namespace shapecache::server
