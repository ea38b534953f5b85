#include "client/cli/replay/sizing.h"

#include <algorithm>
#include <chrono>
#include <tuple>

#include "client/cli/io/output.h"
#include "client/cli/io/progress.h"
#include "client/cli/run/temporary_daemon.h"
#include "core/text/byte_size.h"
#include "shapecache/client.h"

namespace shapecache::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr uint64_t kLeastLimit = uint64_t{256} << 10;
constexpr uint64_t kMostLimit = uint64_t{16} << 30;
// How many limits below the first one are tried.
constexpr int kSmallerTrials = 3;
// A pass that has missed is only there for comparison, so it need not take long.
constexpr std::chrono::milliseconds kTimeAfterFirstMiss{250};

class TrialPool {
 public:
  TrialPool(uint64_t limit, const Endpoint& endpoint)
      : daemon_(TemporaryDaemon::Purpose::kMeasurement, limit),
        client_(Client::Connect(
            {.runtime_dir = daemon_.runtime_dir(), .deadline = endpoint.timeout, .strict = true})) {
  }

  // Returns whether it was a hit.
  [[nodiscard]] bool LookUp(const text::Request& key) const try {
    if (key.dims ? static_cast<bool>(client_.TryGetTad(key.shape(), *key.dims, key.keep_dims))
                 : static_cast<bool>(client_.TryGet(key.shape()))) {
      return true;
    }
    // That also fails while this thread is not ready for hits, so the client's own count decides.
    const uint64_t misses = client_.LocalStats().misses;
    Intern(key);
    return client_.LocalStats().misses == misses;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kExhausted) throw;
    return false;
  }

  // Returns the bytes that the keys take.
  uint64_t Fill(const Workload& workload) const {
    for (const text::Request& key : workload.keys) std::ignore = LookUp(key);
    return client_.Stats().memory.used_bytes;
  }

 private:
  void Intern(const text::Request& key) const {
    if (key.dims) {
      client_.GetOrCreateTad(key.shape(), *key.dims, key.keep_dims);
    } else {
      client_.GetOrCreate(key.shape());
    }
  }

  const TemporaryDaemon daemon_;
  const Client client_;
};

// More than the keys can take: a table for each pack, with headroom, and the records.
uint64_t AmpleLimit(const Workload& workload) {
  return std::clamp(2 * workload.private_bytes + 1024 * workload.keys.size(), kLeastLimit,
                    kMostLimit);
}

// The powers of two, and the sizes halfway between them.
std::vector<uint64_t> RoundLimits() {
  std::vector<uint64_t> limits;
  for (uint64_t power = kLeastLimit; power < kMostLimit; power *= 2) {
    limits.insert(limits.end(), {power, power + power / 2});
  }
  limits.push_back(kMostLimit);
  return limits;
}

Trial Try(uint64_t limit, const Workload& workload, const Endpoint& endpoint) {
  const TrialPool pool(limit, endpoint);
  pool.Fill(workload);
  Trial trial{.limit = limit};
  std::optional<Clock::time_point> end;
  for (const uint32_t index : workload.order) {
    ++trial.lookups;
    if (pool.LookUp(workload.keys[index])) {
      ++trial.hits;
    } else if (!end) {
      end = Clock::now() + kTimeAfterFirstMiss;
    } else if (Clock::now() > *end) {
      break;
    }
  }
  return trial;
}

}  // namespace

Sizing MeasureSizing(const Workload& workload, const Endpoint& endpoint) {
  Progress progress;
  Sizing sizing;
  const auto all_hit = [&](uint64_t limit) {
    progress.Show("sizing: trying " + text::FormatByteSize(limit));
    const Trial& trial = sizing.trials.emplace_back(Try(limit, workload, endpoint));
    return trial.hits == trial.lookups;
  };
  const uint64_t needed = TrialPool(AmpleLimit(workload), endpoint).Fill(workload);
  const std::vector<uint64_t> limits = RoundLimits();
  const auto first = std::ranges::lower_bound(limits, std::min(needed, kMostLimit));
  if (const auto enough = std::find_if(first, limits.end(), all_hit); enough != limits.end()) {
    sizing.recommended = *enough;
  }
  // A smaller pool gives its tables less headroom, and so may do after all.
  for (auto limit = first; limit != limits.begin() && first - limit < kSmallerTrials;) {
    if (all_hit(*--limit)) sizing.recommended = *limit;
  }
  std::ranges::sort(sizing.trials, {}, &Trial::limit);
  return sizing;
}

}  // namespace shapecache::cli
