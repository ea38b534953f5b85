#include "server/host/directory_watcher.h"

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>

#include "server/host/signals.h"
#include "server/log.h"

namespace shapecache::server {
namespace {

constexpr std::chrono::milliseconds kPollInterval(250);

// Returns false, and early, if a stop is requested.
bool SleepUnlessStopped(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, kPollInterval, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace

DirectoryWatcher::DirectoryWatcher(const RuntimeDirectory& directory)
    : directory_(directory), thread_([this](const std::stop_token& stop) { Watch(stop); }) {}

bool DirectoryWatcher::Finish() {
  thread_.request_stop();
  thread_.join();
  return lost_a_file_;
}

void DirectoryWatcher::Watch(const std::stop_token& stop) {
  while (SleepUnlessStopped(stop)) {
    directory_.TryLockAgainstCleaners();
    if (const std::optional<std::string> path = directory_.FindLostFile()) {
      Log(Severity::kError, "stopping: " + *path +
                                " was removed, moved or replaced. Start the daemon again, and keep "
                                "other programs from changing its runtime directory");
      lost_a_file_ = true;
      RequestStop();
      return;
    }
  }
}

}  // namespace shapecache::server
