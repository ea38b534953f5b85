#include "core/pool/arena.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <bit>

namespace shapecache::internal {
namespace {

constexpr size_t kAlignment = 1024;
// Bytes of arena for each root slot of the shape, TAD and table tries. A wider root spares large
// pools a level of nodes, but spreads a small pool's slots over more cache lines and pages.
constexpr std::array<size_t, kTrieCount> kBytesPerRootSlot = {512, 2048, 8192};

constexpr size_t AlignDown(size_t bytes) { return bytes / kAlignment * kAlignment; }

size_t ArenaSize(uint64_t memory_limit) {
  return AlignDown(memory_limit - UseMap::SizeFor(memory_limit));
}

size_t BytesTakenBy(int file) {
  struct stat status {};
  return fstat(file, &status) == 0 ? status.st_blocks * S_BLKSIZE : 0;
}

}  // namespace

Arena::Arena(uint64_t memory_limit, bool collide_hashes)
    : use_file_(CreateMemoryFile("shapecache-uses", UseMap::SizeFor(memory_limit))),
      use_memory_(
          Mapping::Shared(use_file_.get(), UseMap::SizeFor(memory_limit), Access::kReadWrite)),
      file_(CreateMemoryFile("shapecache-arena", ArenaSize(memory_limit))),
      memory_(Mapping::Shared(file_.get(), ArenaSize(memory_limit), Access::kReadWrite)
                  .AlignedForHugePages()) {
  ArenaHeader& header = view().header();
  header.magic = kArenaMagic;
  header.layout_version = kLayoutVersion;
  header.generation = RandomHashSeed().multiplier;
  header.seed = RandomHashSeed();
  if (collide_hashes) header.seed.multiplier = 0;

  static_assert(sizeof header <= kAlignment);
  size_t next = kAlignment;
  for (size_t trie = 0; trie < kTrieCount; ++trie) {
    const size_t slots =
        std::max(std::bit_floor(memory_limit / kBytesPerRootSlot[trie]), size_t{1} << kStripeBits);
    header.roots[trie] = {OffsetAt(next), static_cast<uint32_t>(64 - std::countr_zero(slots))};
    next += slots * sizeof(Slot);
  }
  heap_begin_ = next;

  // Workers read the roots at random, and their containers have no room to spare for them.
  AllocateMemoryFile(file_.get(), next);
  SealMemoryFile(use_file_.get(), 0);
  SealMemoryFile(file_.get(), kSealFutureWrite);
}

size_t Arena::ResidentBytes() const noexcept {
  return BytesTakenBy(fd()) + BytesTakenBy(use_map_fd());
}

}  // namespace shapecache::internal
