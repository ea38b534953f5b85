#include "client/cli/replay/sizing.h"

#include <algorithm>
#include <chrono>
#include <tuple>
#include <utility>

#include "client/cli/io/output.h"
#include "client/cli/io/progress.h"
#include "client/cli/run/temporary_daemon.h"
#include "core/arena/memory_limits.h"
#include "core/text/byte_size.h"
#include "shapecache/client.h"

namespace shapecache::cli {
namespace {

using Clock = std::chrono::steady_clock;
using internal::kMaxMemoryLimit;
using internal::kMinMemoryLimit;

constexpr int kStepsPerDoubling = 4;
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
    // Shapes are many, so they go in batches.
    constexpr size_t kBatch = 128;
    std::vector<RawWords> shapes;
    for (const text::Request& key : workload.keys) {
      if (key.dims) std::ignore = LookUp(key);
      if (!key.dims) shapes.push_back(key.shape());
      if (shapes.size() == kBatch) InternAll(std::exchange(shapes, {}));
    }
    InternAll(shapes);
    return client_.Stats().memory.used_bytes;
  }

 private:
  void InternAll(const std::vector<RawWords>& shapes) const try {
    client_.GetOrCreateBatch(shapes);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kExhausted) throw;
  }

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
  return std::clamp(2 * workload.private_bytes + 1024 * workload.keys.size(), kMinMemoryLimit,
                    kMaxMemoryLimit);
}

// The powers of two, with equal steps between them: 32, 40, 48, 56, 64, 80 and so on.
std::vector<uint64_t> RoundLimits() {
  std::vector<uint64_t> limits;
  for (uint64_t power = kMinMemoryLimit; power < kMaxMemoryLimit; power *= 2) {
    for (uint64_t limit = power; limit < 2 * power; limit += power / kStepsPerDoubling) {
      limits.push_back(limit);
    }
  }
  limits.push_back(kMaxMemoryLimit);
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
  // With a quarter to spare, the keys also fit in the other order that a restart or a resize has.
  const auto first = std::ranges::lower_bound(limits, std::min(needed / 3 * 4, kMaxMemoryLimit));
  if (const auto enough = std::find_if(first, limits.end(), all_hit); enough != limits.end()) {
    sizing.recommended = *enough;
  }
  for (const int steps : {kStepsPerDoubling / 2, kStepsPerDoubling}) {
    if (first - limits.begin() >= steps) all_hit(first[-steps]);
  }
  std::ranges::sort(sizing.trials, {}, &Trial::limit);
  return sizing;
}

}  // namespace shapecache::cli
