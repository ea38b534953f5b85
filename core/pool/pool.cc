#include "core/pool/pool.h"

#include <algorithm>
#include <atomic>
#include <string>
#include <utility>

#include "core/pool/arena.h"
#include "core/pool/hottest_first.h"
#include "core/pool/invariant.h"
#include "core/pool/lease_registry.h"
#include "core/pool/saved_key.h"
#include "core/pool/shape_cache.h"
#include "core/pool/store.h"
#include "core/pool/striped_trie.h"
#include "core/pool/sweeper.h"
#include "core/pool/tad_cache.h"
#include "core/shape/refuse.h"
#include "core/text/byte_size.h"
#include "shapecache/error.h"

namespace shapecache::internal {
namespace {

const PoolOptions& Checked(const PoolOptions& options) {
  CheckMemoryLimit(options.memory_limit);
  return options;
}

// Requests that reached the daemon.
struct Served {
  std::atomic<uint64_t> hits = 0;
  std::atomic<uint64_t> misses = 0;
};

// What a pool shares with its successors.
struct Ledger {
  explicit Ledger(int fork_lock_fd) : leases(fork_lock_fd) {}

  const std::chrono::system_clock::time_point start_time = std::chrono::system_clock::now();
  const Clock::time_point steady_start_time = Clock::now();
  LeaseRegistry leases;
  Served shapes;
  Served tads;
  std::atomic<uint64_t> blocked_sweeps = 0;
};

CacheStats WithRequests(CacheStats stats, const Served& served, uint64_t hits_in_workers) {
  stats.hits = served.hits + hits_in_workers;
  stats.misses = served.misses;
  return stats;
}

}  // namespace

void CheckMemoryLimit(uint64_t limit) {
  if (limit >= kMinMemoryLimit && limit <= kMaxMemoryLimit) return;
  const std::string size = text::FormatByteSize(limit);
  const std::string least = text::FormatByteSize(kMinMemoryLimit);
  const std::string most = text::FormatByteSize(kMaxMemoryLimit);
  Refuse(size == least || size == most ? Concat(limit, " bytes") : size, " is out of range: use ",
         least, " to ", most);
}

struct Pool::Parts {
  Parts(const PoolOptions& given, std::shared_ptr<Ledger> shared, uint64_t predecessors)
      : options(Checked(given)), ledger(std::move(shared)), number(predecessors) {}

  Served& ServedFor(const Key& key) { return key.is_tad() ? ledger->tads : ledger->shapes; }

  void NoteBlockedSweep() {
    ++ledger->blocked_sweeps;
    options.on_trouble(Trouble::kEvictionBlocked,
                       "nothing can be evicted until a forked worker has attached or ended");
  }

  void TendHugePages() {
    if (!huge_pages.index_due()) return;
    const Range small_zone = Store::Access(store)->placement.zone(SizeClass::kSmall);
    huge_pages.CoverIndex(small_zone, trie.node_bytes());
  }

  Interned Intern(const Key& key, Blocking blocking) {
    Interned answer = key.is_tad() ? tad_cache.GetOrCreate(key, blocking)
                                   : shape_cache.GetOrCreate(key, blocking);
    if (answer.entry && answer.created) huge_pages.NoteEntry(arena.view().OffsetOf(&*answer.entry));
    return answer;
  }

  // Counts the request, unless it returns nothing.
  Interned Answer(const Key& key, Blocking blocking) try {
    Interned answer = Intern(key, blocking);
    if (!answer.entry) return answer;
    ++(answer.created ? ServedFor(key).misses : ServedFor(key).hits);
    if (!answer.created) arena.uses().Set(arena.view().OffsetOf(&*answer.entry));
    return answer;
  } catch (const Error& error) {
    if (frozen) throw;  // The request will be made again, of the next pool.
    ++ServedFor(key).misses;
    options.on_trouble(Trouble::kNoRoom, error.what());
    throw;
  }

  // Keeps the batch's first refusal in `shortage`. After that, the other keys do not sweep.
  Interned AnswerInBatch(const Key& key, Blocking blocking, std::string& shortage) try {
    return Answer(key, shortage.empty() ? blocking : Blocking::kNever);
  } catch (const Error& error) {
    if (shortage.empty()) shortage = error.what();
    return {};
  }

  [[nodiscard]] uint64_t UsedBytes(const Store::Usage& usage) const {
    return trie.node_bytes() + usage.heap_bytes;
  }

  // By one client, or by all. Empty if there is no such client.
  [[nodiscard]] OffsetSet HeldBy(std::optional<uint64_t> client) const {
    OffsetSet held(arena.size());
    std::vector<Offset> holds;
    for (const auto& [id, lease] : leases.Snapshot()) {
      if (client && id != client) continue;
      lease->ReadHolds(holds);
      for (const Offset record : holds) held.Insert(record);
    }
    return held;
  }

  const PoolOptions options;
  const std::shared_ptr<Ledger> ledger;
  const uint64_t number;
  LeaseRegistry& leases = ledger->leases;
  const Arena arena{options.memory_limit, options.collide_hashes};
  Store store{arena};
  StripedTrie trie{arena, store};
  Sweeper sweeper{
      arena, store, trie, leases, options.fork_patience, [this] { NoteBlockedSweep(); }};
  ShapeCache shape_cache{store, trie, sweeper};
  HugePages huge_pages{arena};
  OffsetTables tables{arena, store, trie, huge_pages};
  TadCache tad_cache{store, trie, sweeper, shape_cache, tables};
  std::atomic<bool> frozen = false;
};

Pool::Pool(const PoolOptions& options)
    : Pool(std::make_unique<Parts>(options, std::make_shared<Ledger>(options.fork_lock_fd), 0)) {}

Pool::Pool(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Pool::~Pool() = default;

Interned Pool::GetOrCreate(const Key& key) {
  parts_->TendHugePages();
  return parts_->Answer(key, Blocking::kAllowed);
}

std::optional<InternReply> Pool::Grant(Lease& lease, uint32_t sequence, std::span<const Key> keys,
                                       Blocking blocking) {
  if (blocking == Blocking::kNever && (keys.size() > 1 || parts_->huge_pages.index_due())) {
    return std::nullopt;
  }
  if (blocking == Blocking::kAllowed) parts_->TendHugePages();
  InternReply interned;
  std::vector<RecordRef> answers;  // These keep the records until the lease does.
  uint64_t hits = 0;
  for (const Key& key : keys) {
    Interned answer = parts_->AnswerInBatch(key, blocking, interned.shortage);
    if (!answer.entry && interned.shortage.empty()) return std::nullopt;
    interned.records.push_back(answer.entry ? arena().view().OffsetOf(&*answer.entry)
                                            : Offset::kNone);
    if (!answer.entry) continue;
    hits += answer.created ? 0 : 1;
    answers.push_back(std::move(answer.entry));
  }
  lease.Grant(sequence, interned.records);
  lease.CountServed(hits, keys.size() - hits);
  return interned;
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

void Pool::Preload(const Key& key) {
  parts_->TendHugePages();
  parts_->Intern(key, Blocking::kAllowed);
}

bool Pool::AddIfRoom(const Key& key, bool used) try {
  parts_->TendHugePages();
  const Interned added = parts_->Intern(key, Blocking::kWithoutEviction);
  if (used) arena().uses().Set(arena().view().OffsetOf(&*added.entry));
  return true;
} catch (const Error&) {
  return false;
}

bool Pool::Exists(const Key& key) const { return parts_->trie.Contains(key); }

void Pool::VisitHottestFirst(uint64_t room,
                             const std::function<bool(const Key&, bool used)>& visit) const {
  const bool all_may_fit = parts_->UsedBytes(parts_->store.usage()) <= room;
  internal::VisitHottestFirst(arena(), parts_->store, parts_->HeldBy(std::nullopt), all_may_fit,
                              visit);
}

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
      keys.emplace_back(record);
    });
    for (const SavedKey& saved : keys) {
      RecordRef entry = parts_->trie.Find(saved.key());
      if (entry) page.entries.push_back(std::move(entry));
    }
  }
  page.next_cursor = next ? BytesTo(*next) : 0;
  return page;
}

PoolStats Pool::Stats() const {
  PoolStats stats;
  OffsetSet counted(parts_->arena.size());
  std::vector<Offset> holds;
  for (const auto& [id, lease] : parts_->leases.Snapshot()) {
    lease->ReadHolds(holds);
    stats.memory.held_bytes += parts_->store.BytesOf(holds, counted);
    ++stats.clients;
  }
  const Ledger& ledger = *parts_->ledger;
  const Store::Usage usage = parts_->store.usage();
  const LeaseCounters workers = ledger.leases.Totals();
  stats.shapes = WithRequests(usage.shapes, ledger.shapes, workers.shape_hits);
  stats.tads = WithRequests(usage.tads, ledger.tads, workers.tad_hits);
  stats.memory.used_bytes = parts_->UsedBytes(usage);
  stats.memory.limit_bytes = parts_->options.memory_limit;
  stats.fallbacks = ToStats(workers.fallbacks);
  stats.old_arena_bytes = ledger.leases.OldArenaTotal();
  stats.resident_bytes = parts_->arena.ResidentBytes();
  stats.resizes = parts_->number;
  stats.attachments = ledger.leases.added();
  stats.unshared = usage.unshared;
  stats.start_time = ledger.start_time;
  stats.uptime = Clock::now() - ledger.steady_start_time;
  stats.blocked_sweeps = ledger.blocked_sweeps;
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
  parts_->leases.AddRetiredClients(clients);
  return clients;
}

void Pool::Freeze() {
  parts_->frozen = true;
  parts_->sweeper.Freeze();
}

std::unique_ptr<Pool> Pool::MakeSuccessor(uint64_t memory_limit) const {
  PoolOptions options = parts_->options;
  options.memory_limit = memory_limit;
  return std::unique_ptr<Pool>(
      new Pool(std::make_unique<Parts>(options, parts_->ledger, parts_->number + 1)));
}

void Pool::TakeOver(const Pool& predecessor) {
  parts_->store.InheritCounters(predecessor.parts_->store.usage());
  parts_->leases.RetireAll({predecessor.number(), predecessor.arena().ResidentBytes()});
}

uint64_t Pool::number() const noexcept { return parts_->number; }

const Arena& Pool::arena() const { return parts_->arena; }

LeaseRegistry& Pool::leases() { return parts_->leases; }

void Pool::CheckInvariants() const {
  parts_->store.Check();
  const Store::Usage usage = parts_->store.usage();
  Require(parts_->trie.Check() == usage.shapes.entries + usage.tads.entries,
          "every shape and pack is linked");
}

}  // namespace shapecache::internal
