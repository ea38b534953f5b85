#pragma once

#include <stop_token>
#include <thread>

#include "server/host/runtime_directory.h"

namespace shapecache::server {

// Stops the daemon if one of its files in the runtime directory is removed, moved or replaced.
// Nobody can reach such a daemon. Creating the files again would not be safe, since workers of
// protocol 1 may still lock the old fork.lock.
//
// It polls on its own thread, because inotify would miss a mount or the renaming of a parent
// directory.
class DirectoryWatcher {
 public:
  // Starts watching. `directory` must already have all its files. If one is lost, the watcher logs
  // that and calls RequestStop.
  explicit DirectoryWatcher(const RuntimeDirectory& directory);

  // Stops watching, and returns whether a file was lost. Call it at most once.
  [[nodiscard]] bool Finish();

 private:
  void Watch(const std::stop_token& stop);

  const RuntimeDirectory& directory_;
  bool lost_a_file_ = false;  // Only the thread uses it until the thread is joined.
  std::jthread thread_;
};

}  // namespace shapecache::server
