#include "server/state_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <condition_variable>
#include <exception>
#include <filesystem>
#include <mutex>
#include <system_error>
#include <tuple>
#include <utility>

#include "core/os/unique_fd.h"
#include "core/shape/refuse.h"
#include "core/text/key_file.h"
#include "core/text/output_file.h"

namespace shapecache::server {
namespace {

namespace fs = std::filesystem;
using internal::Concat;

// Shapes can reveal a model's architecture.
constexpr mode_t kFileMode = 0600;
constexpr std::chrono::seconds kBetweenAttemptsToLoad{1};
constexpr const char* kDamagedSuffix = ".damaged";

// Returns whether the file exists.
bool CheckPath(const std::string& path) {
  const auto refuse = [&](const std::string& cause) {
    internal::Refuse("--state-file ", path, ": ", cause);
  };
  const std::string directory = fs::path(text::OutputFile::Target(path)).parent_path();
  // A full or read-only disk may get better while the daemon runs.
  if (access((directory + "/").c_str(), R_OK | W_OK | X_OK) != 0 && errno != EROFS) {
    refuse("cannot use its directory: " + std::generic_category().message(errno));
  }
  std::error_code absent;
  const fs::file_status file = fs::status(path, absent);
  if (file.type() == fs::file_type::not_found) return false;
  if (!fs::is_regular_file(file)) refuse("it is not a regular file");
  if (access(path.c_str(), R_OK | W_OK) != 0 && errno != EROFS) {
    refuse(std::generic_category().message(errno));
  }
  return true;
}

void KeepCopyOfDamaged(const std::string& path) {
  const std::string copy = path + kDamagedSuffix;
  fs::copy_file(path, copy, fs::copy_options::overwrite_existing);
  const internal::UniqueFd file(open(copy.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file || fsync(file.get()) != 0) internal::ThrowErrno("cannot write " + copy);
}

// It differs whenever the set of keys may.
auto Fingerprint(const internal::PoolStats& stats) {
  return std::tuple(stats.resizes, stats.shapes.entries, stats.shapes.misses, stats.tads.entries,
                    stats.tads.misses);
}

// Returns false if it was stopped.
bool Sleep(std::chrono::milliseconds time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace

StateFile::StateFile(StateFileOptions options, LivePool& pool, Status& status)
    : options_(std::move(options)), pool_(pool), status_(status) {
  loaded_ = !CheckPath(options_.path);
}

void StateFile::Start() {
  if (loaded_) Log(Severity::kInfo, "there is no " + options_.path + " yet: starting empty");
  status_.loading = !loaded_;
  thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
}

void StateFile::Finish() {
  thread_ = {};
  if (!loaded_) return Log(Severity::kInfo, options_.path + " was not loaded, and stays as it is");
  if (const std::optional<uint64_t> keys = Save({})) {
    Log(Severity::kInfo, Concat("saved ", *keys, " keys to ", options_.path));
  }
}

void StateFile::Run(const std::stop_token& stop) {
  do {
    loaded_ = loaded_ || Load(stop);
  } while (!loaded_ && Sleep(kBetweenAttemptsToLoad, stop));
  status_.loading = false;
  std::optional<decltype(Fingerprint({}))> saved;
  while (loaded_ && Sleep(options_.interval, stop)) {
    const auto current = Fingerprint(pool_.get()->Stats());
    if (current == saved) continue;
    if (const std::optional<uint64_t> keys = Save(stop)) {
      Log(Severity::kDebug, Concat("saved ", *keys, " keys to ", options_.path));
      saved = current;
    }
  }
}

bool StateFile::Load(const std::stop_token& stop) try {
  // A resize copies only the keys that it finds, so the load starts again after one.
  for (;;) {
    const uint64_t pool_number = pool_.get()->number();
    if (!LoadInto(pool_number, stop)) return false;
    const internal::MutexLock no_resize(pool_.resize_mutex());
    if (pool_.get()->number() == pool_number) return true;
  }
} catch (const std::exception& error) {
  failures_.Warn(Concat(error.what(), "; it is not saved either until it can be loaded"));
  return false;
}

bool StateFile::LoadInto(uint64_t pool_number, const std::stop_token& stop) {
  if (!fs::exists(options_.path)) return true;  // Somebody has removed it.
  text::KeyFileReader reader(options_.path);
  uint64_t loaded = 0;
  uint64_t bad_lines = 0;
  std::string first_fault;
  bool all_fit = true;
  while (const std::optional<text::KeyLine> line = reader.Next()) {
    if (stop.stop_requested()) return false;
    const std::shared_ptr<internal::Pool> pool = pool_.get();
    if (pool->number() != pool_number) return true;
    if (!line->ok()) {
      if (bad_lines++ == 0) first_fault = Concat("line ", line->number, ": ", line->error);
    } else if (pool->AddIfRoom(line->request.key())) {
      ++loaded;
    } else {
      all_fit = false;
      if (!line->request.dims) break;  // With no room for a shape, there is none for anything.
    }
  }
  damaged_ = bad_lines > 0;
  if (damaged_) {
    Log(Severity::kWarning,
        Concat(options_.path, " is damaged, and will be kept as ",
               text::OutputFile::Target(options_.path), kDamagedSuffix, "; bad lines: ", bad_lines,
               ", of which the first is ", first_fault));
  }
  Log(Severity::kInfo, Concat("loaded ", loaded, " keys from ", options_.path,
                              all_fit ? "" : "; the pool has no room for the others"));
  return true;
}

std::optional<uint64_t> StateFile::Save(const std::stop_token& stop) try {
  text::OutputFile::RemoveDrafts(options_.path);
  if (damaged_ && fs::exists(options_.path)) {
    KeepCopyOfDamaged(text::OutputFile::Target(options_.path));
  }
  damaged_ = false;

  text::OutputFile file(options_.path, kFileMode);
  uint64_t keys = 0;
  pool_.get()->VisitHottestFirst(internal::kMaxMemoryLimit,
                                 [&](const internal::Key& key, bool /*used*/) {
                                   file.Write(text::FormatKeyLine(key) + '\n');
                                   ++keys;
                                   return !stop.stop_requested();
                                 });
  if (stop.stop_requested()) return std::nullopt;
  file.Commit();
  return keys;
} catch (const std::exception& error) {
  failures_.Warn(Concat("the state file stays as it was: ", error.what()));
  return std::nullopt;
}

}  // namespace shapecache::server
