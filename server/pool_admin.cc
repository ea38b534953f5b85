#include "server/pool_admin.h"

#include <chrono>
#include <memory>
#include <thread>
#include <utility>

#include "core/shape/refuse.h"
#include "core/text/byte_size.h"
#include "server/host/limits.h"
#include "server/log.h"
#include "server/resources.h"
#include "shapecache/error.h"

namespace shapecache::server {
namespace {

using internal::Concat;
using internal::Pool;
using text::FormatByteSize;

uint64_t Entries(const Stats& stats) { return stats.shapes.entries + stats.tads.entries; }

// Whatever keeps a pool from being made is a want of room on the host.
std::shared_ptr<Pool> MakeSuccessor(const Pool& pool, uint64_t limit) try {
  RequireRoomToResize(pool.Stats().memory, limit);
  return pool.MakeSuccessor(limit);
} catch (const Error& error) {
  throw Error(ErrorCode::kExhausted,
              "cannot make a pool of " + FormatByteSize(limit) + ": " + error.what());
}

// A resize that waits for another occupies one of gRPC's few threads, so only one may.
class QueuePlace {
 public:
  explicit QueuePlace(std::atomic<int>& taken) : taken_(taken) {
    if (++taken_ <= 2) return;
    --taken_;
    throw Error(ErrorCode::kExhausted, "a resize is under way, and another is waiting: try again");
  }
  QueuePlace(const QueuePlace&) = delete;
  QueuePlace& operator=(const QueuePlace&) = delete;
  ~QueuePlace() { --taken_; }

 private:
  std::atomic<int>& taken_;
};

// Freeing a large arena takes long, so this thread should do it, and not one that serves workers.
void Destroy(std::shared_ptr<Pool> pool) {
  const auto give_up = internal::Clock::now() + std::chrono::seconds(1);
  while (pool.use_count() > 1 && internal::Clock::now() < give_up) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  pool = nullptr;
  TrimHeap();
}

}  // namespace

Resized PoolAdmin::Resize(uint64_t limit, const std::string& caller) try {
  internal::CheckMemoryLimit(limit);
  const QueuePlace place(resizes_);
  const internal::MutexLock lock(pool_.resize_mutex());
  const Resized resized = MoveToNewPool(limit);
  Log(Severity::kInfo,
      Concat("resized the pool from ", FormatByteSize(resized.before.memory.limit_bytes), " to ",
             FormatByteSize(limit), ", and kept ", Entries(resized.after), " of ",
             Entries(resized.before), " entries, for ", caller));
  return resized;
} catch (const Error& error) {
  Log(Severity::kWarning, "refused a resize for " + caller + ": " + error.what());
  throw;
}

Cleared PoolAdmin::Clear(internal::Caches caches, bool release, const std::string& caller) {
  std::optional<QueuePlace> place;
  if (release) place.emplace(resizes_);
  const internal::MutexLock lock(pool_.resize_mutex());
  Cleared cleared{pool_.get()->Clear(caches)};
  Log(Severity::kInfo, Concat("cleared ", cleared.counts.shapes.dropped, " shapes and ",
                              cleared.counts.tads.dropped, " TAD packs for ", caller));
  if (!release) return cleared;
  try {
    const uint64_t limit = pool_.get()->Stats().memory.limit_bytes;
    cleared.release = MoveToNewPool(limit);
  } catch (const Error& error) {
    Log(Severity::kWarning, "refused a release for " + caller + ": " + error.what());
    throw Error(error.code(), Concat("the pool is cleared, but not released: ", error.what()));
  }
  Log(Severity::kInfo, "released an arena of " +
                           FormatByteSize(cleared.release->before.resident_bytes) + " for " +
                           caller);
  return cleared;
}

Resized PoolAdmin::MoveToNewPool(uint64_t limit) {
  std::shared_ptr<Pool> old = pool_.get();
  const std::shared_ptr<Pool> successor = MakeSuccessor(*old, limit);
  // A pack that does not fit may just have a large table. After a shape, nothing more will.
  old->VisitHottestFirst(limit, [&](const internal::Key& key, bool used) {
    return (successor->AddIfRoom(key, used) || key.is_tad()) && !workers_.stopped();
  });
  const Resized resized{old->Stats(), successor->Stats()};
  workers_.MoveWorkersTo(successor);
  Destroy(std::move(old));
  return resized;
}

}  // namespace shapecache::server
