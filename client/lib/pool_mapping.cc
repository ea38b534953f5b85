#include "client/lib/pool_mapping.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <exception>
#include <string>
#include <utility>
#include <vector>

#include "client/lib/channel.h"
#include "core/text/byte_size.h"
#include "shapecache/error.h"

namespace shapecache::internal {
namespace {

// Of all arenas, and of the zeros that have taken the place of some.
constinit std::atomic<size_t> bytes_mapped = 0;
// Of the arenas alone.
constinit size_t bytes_in_use SC_GUARDED_BY(process_mutex) = 0;

void RequireAtMost(const char* fraction, size_t allowed, size_t others, size_t size, size_t limit) {
  if (others + size <= allowed) return;
  const std::string beside =
      others == 0 ? "" : ", with the " + text::FormatByteSize(others) + " that are mapped already,";
  throw Error(ErrorCode::kExhausted,
              "the pool of " + text::FormatByteSize(size) + beside + " would take over " +
                  fraction + " of this process's address space of " + text::FormatByteSize(limit) +
                  ": raise `ulimit -v`, or lower the daemon's --memory-limit");
}

// Each worker makes a copy of its own, where all could share the arena. So a copy must be small,
// either in itself or beside the arena. It is also charged to the worker, and made during one call.
constexpr size_t kSmallCopyBytes = size_t{1} << 20;
constexpr size_t kSmallCopyShare = 8;
constexpr size_t kLargestCopyBytes = size_t{16} << 20;

// From one byte of an arena up to another.
using Extent = std::pair<size_t, size_t>;

// All that handles can read of `records`, in ascending order and with no overlap.
std::vector<Extent> ExtentsOf(ArenaView arena, std::span<const Offset> records) {
  std::vector<Extent> extents;
  const auto add = [&](const Record& record, size_t size) {
    const size_t begin = BytesTo(arena.OffsetOf(&record));
    extents.emplace_back(begin, begin + size);
  };
  for (const Offset offset : records) {
    const auto& record = arena.At<Record>(offset);
    add(record, record.size());
    if (!record.key().is_tad()) continue;
    add(record.tad_shape(), record.tad_shape().size());
    add(record.table(), Record::SizeFor(record.table().key(), std::ssize(record.offsets())));
  }
  // Records are disjoint, so only the longest prefix of each has to stay.
  std::ranges::sort(extents, [](const Extent& a, const Extent& b) {
    return a.first != b.first ? a.first < b.first : a.second > b.second;
  });
  extents.erase(std::ranges::unique(extents, {}, &Extent::first).begin(), extents.end());
  return extents;
}

size_t BytesInPagesOf(const std::vector<Extent>& extents) {
  const size_t page = getpagesize();
  size_t pages = 0;
  size_t next = 0;  // The first page that is not counted yet.
  for (const auto& [begin, end] : extents) {
    const size_t first = std::max(begin / page, next);
    next = (end + page - 1) / page;
    pages += next - first;
  }
  return pages * page;
}

}  // namespace

void PoolMapping::RequireAddressSpace(size_t size, const PoolMapping* replaced) {
  const size_t leaving = replaced != nullptr ? replaced->arena_size() : 0;
  rlimit limit{.rlim_cur = RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &limit);
  const size_t all = limit.rlim_cur;
  RequireAtMost("a quarter", all / 4, bytes_in_use - leaving, size, all);
  // An idle thread keeps the addresses of the pool that it used last, maybe for ever.
  RequireAtMost("half", all / 2, bytes_mapped - leaving, size, all);
}

PoolMapping::PoolMapping(int arena_fd, int use_map_fd, uint64_t generation)
    : arena_(Mapping::Unlocked(arena_fd, SealedFileSize(arena_fd), Access::kRead)
                 .AlignedForHugePages()),
      uses_(Mapping::Unlocked(use_map_fd, SealedFileSize(use_map_fd), Access::kReadWrite)),
      generation_(generation) {
  bytes_mapped += arena_size();
}

PoolMapping::~PoolMapping() { bytes_mapped -= arena_size(); }

void PoolMapping::AddUser(UniqueFd lifeline) noexcept {
  lifeline_ = CheckedFd(std::move(lifeline));
  if (users_++ == 0) bytes_in_use += arena_size();
}

void PoolMapping::RemoveUser() noexcept try {
  if (--users_ > 0) return;
  bytes_in_use -= arena_size();
  lifeline_ = {};
  uses_ = {};
  arena_.ReplaceWithZeros(Access::kRead);
} catch (const std::exception&) {
  // The arena then stays until the destructor, which costs only memory.
}

bool PoolMapping::IsFrozen() noexcept {
  if (!frozen_ && HungUp(lifeline_.Get())) {
    frozen_ = true;
    lifeline_ = {};
  }
  return frozen_;
}

bool PoolMapping::ShrinkTo(std::span<const Offset> records) {
  may_shrink_ = false;
  const std::vector<Extent> extents = ExtentsOf(arena(), records);
  const size_t needed = BytesInPagesOf(extents);
  const bool small = needed <= kSmallCopyBytes ||
                     (needed <= kLargestCopyBytes && needed <= ResidentBytes() / kSmallCopyShare);
  if (is_copy_ ? needed > ResidentBytes() / 2 : !small) return false;

  Mapping copy = Mapping::Unlocked(-1, arena_size(), Access::kReadWrite);
  for (const auto& [begin, end] : extents) {
    std::memcpy(copy.data() + begin, arena_.data() + begin, end - begin);
  }
  copy.MakeReadOnly();
  uses_.ReplaceWithZeros(Access::kReadWrite);
  arena_.ReplaceWith(copy);
  is_copy_ = true;
  resident_bytes_ = needed;
  return true;
}

size_t PoolMapping::ResidentBytes() noexcept {
  if (users_ == 0) return 0;
  if (!resident_bytes_) {
    // The daemon has allocated all the roots, also those that nobody has touched.
    const ArenaHeader::Root& last = arena().header().roots.back();
    const size_t roots_end = BytesTo(last.slots) + (sizeof(Slot) << (64 - last.shift));
    resident_bytes_ = roots_end + arena_.ResidentBytes(roots_end) + uses_.ResidentBytes();
  }
  return *resident_bytes_;
}

}  // namespace shapecache::internal
