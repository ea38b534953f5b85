#include "core/pool/pool.h"

#include <algorithm>
#include <atomic>
#include <string>
#include <utility>

#include "core/pool/arena.h"
#include "core/pool/invariant.h"
#include "core/pool/lease_registry.h"
#include "core/pool/shape_cache.h"
#include "core/pool/store.h"
#include "core/pool/striped_trie.h"
#include "core/pool/sweeper.h"
#include "core/pool/tad_cache.h"
#include "shapecache/error.h"

namespace shapecache::internal {
namespace {

uint64_t CheckedLimit(uint64_t limit) {
  if (limit < kMinMemoryLimit || limit > kMaxMemoryLimit) {
    throw Error(ErrorCode::kInvalidArgument, "a memory limit of " + std::to_string(limit) +
                                                 " bytes is out of range: use 256KiB to 16GiB");
  }
  return limit;
}

// Requests that reached the daemon.
struct Served {
  std::atomic<uint64_t> hits = 0;
  std::atomic<uint64_t> misses = 0;
};

CacheStats WithRequests(CacheStats stats, const Served& served, uint64_t hits_in_workers) {
  stats.hits = served.hits + hits_in_workers;
  stats.misses = served.misses;
  return stats;
}

// A key that outlives its record.
struct SavedKey {
  Kind kind;
  std::vector<int64_t> words;
  AxisSet axes;
};

}  // namespace

struct Pool::Parts {
  explicit Parts(const PoolOptions& options)
      : limit(CheckedLimit(options.memory_limit)),
        arena(limit, options.collide_hashes),
        leases(options.fork_lock_fd),
        sweeper(arena, store, trie, leases, options.fork_patience) {}

  Served& ServedFor(const Key& key) { return key.is_tad() ? tads : shapes; }

  void TendHugePages() {
    if (!huge_pages.index_due()) return;
    const Range small_zone = Store::Access(store)->placement.zone(SizeClass::kSmall);
    huge_pages.CoverIndex(small_zone, trie.node_bytes());
  }

  // Counts the request, unless it returns nothing.
  Interned Answer(const Key& key, Blocking blocking) try {
    Interned answer = key.is_tad() ? tad_cache.GetOrCreate(key, blocking)
                                   : shape_cache.GetOrCreate(key, blocking);
    if (!answer.entry) return answer;
    ++(answer.created ? ServedFor(key).misses : ServedFor(key).hits);
    const Offset entry = arena.view().OffsetOf(&*answer.entry);
    if (answer.created) {
      huge_pages.NoteEntry(entry);
    } else {
      arena.uses().Set(entry);
    }
    return answer;
  } catch (const Error&) {
    ++ServedFor(key).misses;
    throw;
  }

  // Keeps the batch's first refusal in `shortage`. After that, the other keys do not sweep.
  Interned AnswerInBatch(const Key& key, Blocking blocking, std::string& shortage) try {
    return Answer(key, shortage.empty() ? blocking : Blocking::kNever);
  } catch (const Error& error) {
    if (shortage.empty()) shortage = error.what();
    return {};
  }

  // Empty if there is no such client.
  [[nodiscard]] OffsetSet HeldBy(uint64_t client) const {
    std::vector<Offset> holds;
    for (const auto& [id, lease] : leases.Snapshot()) {
      if (id == client) lease->ReadHolds(holds);
    }
    OffsetSet held(arena.size());
    for (const Offset record : holds) held.Insert(record);
    return held;
  }

  const std::chrono::system_clock::time_point start_time = std::chrono::system_clock::now();
  const uint64_t limit;
  const Arena arena;
  LeaseRegistry leases;
  Store store{arena};
  StripedTrie trie{arena, store};
  Sweeper sweeper;
  ShapeCache shape_cache{store, trie, sweeper};
  HugePages huge_pages{arena};
  OffsetTables tables{arena, store, trie, huge_pages};
  TadCache tad_cache{store, trie, sweeper, shape_cache, tables};
  Served shapes;
  Served tads;
};

Pool::Pool(const PoolOptions& options) : parts_(std::make_unique<Parts>(options)) {}

Pool::~Pool() = default;

Interned Pool::GetOrCreate(const Key& key) {
  parts_->TendHugePages();
  return parts_->Answer(key, Blocking::kAllowed);
}

std::optional<Interning> Pool::Grant(Lease& lease, uint32_t sequence, std::span<const Key> keys,
                                     Blocking blocking) {
  if (blocking == Blocking::kNever && (keys.size() > 1 || parts_->huge_pages.index_due()))
    return std::nullopt;
  if (blocking == Blocking::kAllowed) parts_->TendHugePages();
  Interning interning;
  std::vector<RecordRef> answers;  // These keep the records until the lease does.
  uint64_t hits = 0;
  for (const Key& key : keys) {
    Interned answer = parts_->AnswerInBatch(key, blocking, interning.shortage);
    if (!answer.entry && interning.shortage.empty()) return std::nullopt;
    interning.records.push_back(answer.entry ? arena().view().OffsetOf(&*answer.entry)
                                             : Offset::kNone);
    if (!answer.entry) continue;
    hits += answer.created ? 0 : 1;
    answers.push_back(std::move(answer.entry));
  }
  lease.Grant(sequence, interning.records);
  lease.CountServed(hits, keys.size() - hits);
  return interning;
}

bool Pool::Prefetch(Lease* lease, std::span<const Key> keys) {
  parts_->TendHugePages();
  std::string shortage;
  uint64_t hits = 0;
  for (const Key& key : keys) {
    const Interned answer = parts_->AnswerInBatch(key, Blocking::kAllowed, shortage);
    hits += answer.entry && !answer.created ? 1 : 0;
  }
  if (lease != nullptr) lease->CountServed(hits, keys.size() - hits);
  return shortage.empty();
}

bool Pool::Exists(const Key& key) const { return parts_->trie.Contains(key); }

ClearResult Pool::Clear(Caches caches) {
  const std::optional<ClearResult> result = parts_->sweeper.Clear(caches);
  if (!result) {
    throw Error(ErrorCode::kUnavailable,
                "nothing can be dropped until a forked worker has attached or ended: try again");
  }
  return *result;
}

ListPage Pool::List(const ListRequest& request) const {
  constexpr size_t kRecordsPerLock = 128;
  ListPage page;
  if (request.cursor >= parts_->arena.size()) return page;
  std::optional<OffsetSet> held;
  if (request.held_by) held = parts_->HeldBy(*request.held_by);

  // A reference may only be taken under the stripe's lock, which comes before the store's. So keys
  // are copied out, and looked up again.
  const size_t wanted = std::max<size_t>(request.max_entries, 1);
  std::optional<Offset> next = OffsetAt(request.cursor);
  while (next && page.entries.size() < wanted) {
    std::vector<SavedKey> keys;
    const size_t limit = std::min(wanted - page.entries.size(), kRecordsPerLock);
    next = parts_->store.Visit(*next, limit, [&](const Record& record) {
      if (!request.caches.Includes(record.kind)) return;
      if (held && !held->Contains(parts_->arena.view().OffsetOf(&record))) return;
      keys.push_back({record.kind, {record.words().begin(), record.words().end()}, record.axes});
    });
    for (const SavedKey& key : keys) {
      RecordRef entry = parts_->trie.Find({key.kind, key.words, key.axes});
      if (entry) page.entries.push_back(std::move(entry));
    }
  }
  page.next_cursor = next ? BytesTo(*next) : 0;
  return page;
}

PoolStats Pool::Stats() const {
  PoolStats stats;
  OldArenaBytes old;
  OffsetSet counted(parts_->arena.size());
  std::vector<Offset> holds;
  for (const auto& [id, lease] : parts_->leases.Snapshot()) {
    lease->ReadHolds(holds);
    stats.memory.held_bytes += parts_->store.BytesOf(holds, counted);
    const OldArenaBytes own = lease->old_arena_bytes();
    old = {.copied = old.copied + own.copied, .whole = std::max(old.whole, own.whole)};
    ++stats.clients;
  }
  stats.old_arena_bytes = old.copied + old.whole;
  const Store::Usage usage = parts_->store.usage();
  const LeaseCounters workers = parts_->leases.Totals();
  stats.shapes = WithRequests(usage.shapes, parts_->shapes, workers.shape_hits);
  stats.tads = WithRequests(usage.tads, parts_->tads, workers.tad_hits);
  stats.memory.used_bytes =
      parts_->arena.fixed_bytes() + parts_->trie.node_bytes() + usage.heap_bytes;
  stats.memory.limit_bytes = parts_->limit;
  stats.fallbacks = ToStats(workers.fallbacks);
  stats.attachments = parts_->leases.added();
  stats.unshared = usage.unshared;
  stats.start_time = parts_->start_time;
  stats.blocked_sweeps = parts_->sweeper.blocked_sweeps();
  return stats;
}

std::vector<ClientInfo> Pool::Clients() const {
  std::vector<ClientInfo> clients;
  std::vector<Offset> holds;
  for (const auto& [id, lease] : parts_->leases.Snapshot()) {
    ClientInfo& client = clients.emplace_back(lease->Describe());
    lease->ReadHolds(holds);
    OffsetSet counted(parts_->arena.size());
    client.id = id;
    client.handles = holds.size();
    client.held_bytes = parts_->store.BytesOf(holds, counted);
  }
  return clients;
}

void Pool::Freeze() { parts_->sweeper.Freeze(); }

const Arena& Pool::arena() const { return parts_->arena; }

LeaseRegistry& Pool::leases() { return parts_->leases; }

void Pool::CheckInvariants() const {
  parts_->store.Check();
  const Store::Usage usage = parts_->store.usage();
  Require(parts_->trie.Check() == usage.shapes.entries + usage.tads.entries,
          "every shape and pack is linked");
}

}  // namespace shapecache::internal
