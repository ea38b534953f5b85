// Client::Pin and PinTad: handles that are kept for the life of the process.
#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <utility>

#include "client/lib/handle_factory.h"
#include "client/lib/process_state.h"
#include "client/lib/session.h"

namespace shapecache {
namespace internal {
namespace {

// A map from keys to handles that only grows: a hash trie in which every node is an entry.
//
// Thread-safe and lock-free, so also safe across fork(). Never destroyed.
template <typename Handle>
class PinTable {
 public:
  // The handle for `key`, which need not be valid but must be hashable; null if there is none.
  const Handle* Find(const Key& key) noexcept {
    const Node* node = Walk(key).load(std::memory_order_acquire);
    return node != nullptr && HasKey(*node->record, key) ? &node->handle : nullptr;
  }

  // Returns `handle`, or the one that another thread added first.
  const Handle& Add(const Record& record, Handle handle) {
    auto fresh = std::make_unique<Node>(&record, std::move(handle));
    for (;;) {
      std::atomic<Node*>& link = Walk(record.key());
      Node* rival = nullptr;
      // Release pairs with the acquires here and in Walk: who sees a node sees all of it.
      if (link.compare_exchange_strong(rival, fresh.get(), std::memory_order_acq_rel)) {
        return fresh.release()->handle;
      }
      if (HasKey(*rival->record, record.key())) return rival->handle;
    }
  }

 private:
  struct Node {
    Node(const Record* of, Handle with) : record(of), handle(std::move(with)) {}

    const Record* record;
    Handle handle;
    std::array<std::atomic<Node*>, 4> children{};
  };

  static constexpr int kRootBits = 12;

  // The link that has `key`, or that was empty where it would go.
  std::atomic<Node*>& Walk(const Key& key) noexcept {
    uint64_t hash = HashKey(ProcessState::Get().seed(), key);
    std::atomic<Node*>* link = &roots_[hash >> (64 - kRootBits)];
    for (;; hash >>= 2) {
      Node* node = link->load(std::memory_order_acquire);
      if (node == nullptr || HasKey(*node->record, key)) return *link;
      link = &node->children[hash % 4];
    }
  }

  std::array<std::atomic<Node*>, size_t{1} << kRootBits> roots_{};
};

constinit PinTable<ShapeRef> pinned_shapes;
constinit PinTable<TadRef> pinned_packs;

// A pin that is found counts as no hit. Without this, a worker that only pins would keep an old
// pool for ever.
void NotePinFound(Session& session, const Key& key) {
  constexpr uint64_t kPinsPerMaintenance =
      4093;  // A prime, so that clients used in turn all get some.
  static constinit thread_local uint64_t found = 0;
  if (++found % kPinsPerMaintenance == 0) session.RunMaintenance();
  session.Trace(key);
}

const ShapeRef& PinNewShape(Session& session, RawWords shape) {
  RecordHandle held = session.GetOrCreatePin(ShapeKey(shape));
  const Record& record = *held.record;
  return pinned_shapes.Add(record, HandleFactory::Shape(std::move(held)));
}

}  // namespace
}  // namespace internal

const ShapeRef& Client::Pin(RawWords shape) const {
  const internal::Key key{.words = shape.words()};
  const ShapeRef* pinned =
      internal::IsHashable(key.words.size()) ? internal::pinned_shapes.Find(key) : nullptr;
  if (pinned == nullptr) return internal::PinNewShape(*session_, shape);
  internal::NotePinFound(*session_, key);
  return *pinned;
}

const TadRef& Client::PinTad(RawWords shape, Int64s dims, bool keep_dims) const {
  if (const std::optional<internal::Key> key = internal::TryTadKey(shape.words(), dims, keep_dims);
      key && internal::IsHashable(key->words.size())) {
    if (const TadRef* pinned = internal::pinned_packs.Find(*key)) {
      internal::NotePinFound(*session_, *key);
      return *pinned;
    }
  }
  internal::RecordHandle held = session_->GetOrCreatePin(internal::TadKey(shape, dims, keep_dims));
  const internal::Record& pack = *held.record;
  const ShapeRef* tad_shape = internal::pinned_shapes.Find(pack.tad_shape().key());
  if (tad_shape == nullptr) {
    tad_shape = &internal::PinNewShape(*session_, RawWords(pack.tad_shape().words()));
  }
  return internal::pinned_packs.Add(
      pack, internal::HandleFactory::Tad(tad_shape->words(), pack, held.hold.release()));
}

}  // namespace shapecache
