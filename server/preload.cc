#include "server/preload.h"

#include <chrono>
#include <cstdint>
#include <optional>

#include "core/text/key_file.h"
#include "server/host/signals.h"
#include "server/log.h"
#include "shapecache/error.h"

namespace shapecache::server {
namespace {

using Clock = std::chrono::steady_clock;

constexpr uint64_t kMaxLoggedFaults = 20;
constexpr std::chrono::seconds kProgressInterval(5);

// Returns why the line is not in the pool, or nothing if it is.
std::optional<std::string> Intern(const text::KeyLine& line, internal::Pool& pool) {
  if (!line.ok()) return line.error;
  try {
    pool.Preload(line.request.key());
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

uint64_t Evictions(const internal::Pool& pool) {
  const Stats stats = pool.Stats();
  return stats.shapes.evictions + stats.tads.evictions;
}

}  // namespace

bool Preload(const std::string& path, internal::Pool& pool) {
  text::KeyFileReader reader(path);
  const uint64_t evicted_before = Evictions(pool);
  uint64_t loaded = 0;
  uint64_t skipped = 0;
  Clock::time_point next_report = Clock::now() + kProgressInterval;
  while (const std::optional<text::KeyLine> line = reader.Next()) {
    if (StopSignalIsPending()) {
      Log(Severity::kInfo, "stopping in the middle of preloading " + path);
      return false;
    }
    if (const std::optional<std::string> fault = Intern(*line, pool); !fault) {
      ++loaded;
    } else if (++skipped <= kMaxLoggedFaults) {
      Log(Severity::kWarning, path + ":" + std::to_string(line->number) + ": " + *fault);
    }
    if (Clock::now() >= next_report) {
      Log(Severity::kInfo, "preloading " + path + ": at line " + std::to_string(line->number));
      next_report = Clock::now() + kProgressInterval;
    }
  }
  Log(skipped == 0 ? Severity::kInfo : Severity::kWarning,
      "preloaded " + path + ": " + std::to_string(loaded) + " interned, " +
          std::to_string(skipped) + " skipped");
  if (const uint64_t evicted = Evictions(pool) - evicted_before; evicted != 0) {
    Log(Severity::kWarning, path + " does not fit --memory-limit: " + std::to_string(evicted) +
                                " entries were evicted");
  }
  return true;
}

}  // namespace shapecache::server
