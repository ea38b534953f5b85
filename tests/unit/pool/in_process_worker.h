// What the pool's tests share.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <random>
#include <utility>
#include <vector>

#include "core/arena/lease_layout.h"
#include "core/arena/trie_reader.h"
#include "core/pool/arena.h"
#include "core/pool/lease_registry.h"
#include "core/pool/pool.h"
#include "core/text/trace.h"
#include "shapecache/error.h"
#include "shapecache/shape.h"

namespace shapecache::internal {

inline constexpr uint64_t kKiB = 1024;
inline constexpr uint64_t kMiB = 1024 * kKiB;

// A different shape of rank 3 for each `index`.
inline Shape Numbered(int64_t index) { return Shape::Dense(DType::kFloat32, {2, 3, 1 + index}); }

// A shape whose pack along {1} has `count` offsets, in a table that no other `index` can share.
inline Shape Rows(int64_t count, int64_t index) {
  return Shape::Dense(DType::kFloat32, {count, 2 + index});
}

// Makes the shape of an empty pool's index, and so its evictions, the same in every run.
inline void FixHashSeed(const Pool& pool) {
  std::mt19937_64 random(1);
  HashSeed& seed = pool.arena().view().header().seed;
  seed.multiplier = random() | 1;
  std::ranges::generate(seed.masks, random);
}

// The real reader and a real lease, over the daemon's own mappings. ThreadSanitizer knows memory by
// its address, so only this lets it see both halves of the hazard protocol.
class InProcessWorker {
 public:
  static constexpr uint32_t kCells = 65536;

  explicit InProcessWorker(Pool& pool) : pool_(pool), reader_(pool.arena().view()) {
    Mapping memory = Mapping::Private(LeaseLayout::SizeFor(kCells));
    layout_ = reinterpret_cast<LeaseLayout*>(memory.data());
    lease_ = std::make_shared<Lease>(std::move(memory), Peer{});
    id_ = pool.leases().Add(lease_);
  }
  InProcessWorker(const InProcessWorker&) = delete;
  InProcessWorker& operator=(const InProcessWorker&) = delete;
  ~InProcessWorker() { pool_.leases().Remove(id_); }

  LeaseCell& cell(uint32_t index) {
    if (index >= layout_->cells_used.load()) layout_->cells_used.store(index + 1);
    return layout_->cells()[index];
  }

  // A hit, held in the cell; or null.
  const Record* Find(const Key& key, uint32_t index) {
    const Offset record = reader_.Find(key, cell(index));
    if (record == Offset::kNone) {
      Release(index);
      return nullptr;
    }
    pool_.arena().uses().Set(record);
    return &reader_.RecordAt(record);
  }

  // The daemon's half of a miss.
  Offset Ask(const Key& key) {
    const InternReply answer = *pool_.Grant(*lease_, ++sequence_, {&key, 1}, Blocking::kAllowed);
    if (!answer.shortage.empty()) throw Error(ErrorCode::kExhausted, answer.shortage);
    return answer.records[0];
  }
  void Acknowledge() { layout_->acknowledged.store(sequence_); }

  const Record& Hold(const Key& key, uint32_t index) {
    if (const Record* record = Find(key, index)) return *record;
    const Offset record = Ask(key);
    cell(index).store(record);
    Acknowledge();
    return reader_.RecordAt(record);
  }

  void Release(uint32_t index) { cell(index).store(Offset::kNone, std::memory_order_release); }

  // Looks up and lets go. Returns whether it was a hit.
  bool Use(const Key& key) {
    const bool hit = Find(key, 0) != nullptr;
    Release(0);
    if (!hit) pool_.GetOrCreate(key);
    return hit;
  }

  // Has each scan of the leases call `hook`, after it has read them.
  void OnEachScan(std::function<void()> hook) {
    layout_->has_forked = 1;  // So that each scan asks for this worker's children.
    pool_.leases().SetReceiveChildren([hook = std::move(hook)] {
      hook();
      return true;
    });
  }

  [[nodiscard]] const TrieReader& reader() const { return reader_; }
  [[nodiscard]] LeaseLayout& layout() const { return *layout_; }

 private:
  Pool& pool_;
  TrieReader reader_;
  LeaseLayout* layout_;
  std::shared_ptr<Lease> lease_;
  uint64_t id_;
  uint32_t sequence_ = 0;
};

// The share of the trace's requests that a worker answers by itself, in a new pool.
inline double HitRatio(const text::Trace& trace, uint64_t limit) {
  Pool pool({.memory_limit = limit});
  FixHashSeed(pool);
  InProcessWorker worker(pool);
  std::vector<Key> keys;
  keys.reserve(trace.keys.size());
  for (const text::Request& request : trace.keys) keys.push_back(request.key());
  double hits = 0;
  for (const uint32_t key : trace.order) {
    try {
      hits += worker.Use(keys[key]) ? 1 : 0;
    } catch (const Error&) {
      // A table that is larger than the pool is a miss.
    }
  }
  pool.CheckInvariants();
  return hits / static_cast<double>(trace.order.size());
}

}  // namespace shapecache::internal
