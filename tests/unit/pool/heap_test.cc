#include "core/pool/heap.h"

#include <map>
#include <random>
#include <set>

#include <gtest/gtest.h>

#include "core/os/mapping.h"
#include "core/pool/offset_set.h"
#include "core/pool/placement.h"

namespace shapecache::internal {
namespace {

constexpr Range kRange{1024, 1024 + (1 << 20)};

Range RandomRange(std::mt19937_64& random) {
  const auto [begin, end] = std::minmax({random() % kRange.end, random() % kRange.end});
  return {begin / kGranule * kGranule, end / kGranule * kGranule};
}

class HeapTest : public testing::Test {
 protected:
  // What Find should return, worked out from the pieces that are taken.
  std::optional<Range> Expected(size_t size, Range within, Prefer prefer) const {
    std::optional<Range> found;
    size_t begin = kRange.begin;
    const auto consider = [&](size_t end) {
      const Range usable = Range{begin, end}.Intersect(within);
      if (usable.size() < size || (found && prefer == Prefer::kLowest)) return;
      found = PieceOf(usable, size, prefer);
    };
    for (const auto& [piece_begin, piece_end] : ends) {
      consider(piece_begin);
      begin = piece_end;
    }
    consider(kRange.end);
    return found;
  }

  Mapping memory = Mapping::Private(kRange.end);
  Heap heap{ArenaView(memory.data()), kRange};
  std::map<size_t, size_t> ends;
};

TEST_F(HeapTest, FindsTheLowestOrHighestPlaceAndAllMergesAgain) {
  std::mt19937_64 random(1);
  for (int step = 0; step < 10000; ++step) {
    const size_t size = kGranule * (1 + random() % (random() % 8 == 0 ? 4000 : 40));
    const Range within = RandomRange(random);
    const Prefer prefer = random() % 2 == 0 ? Prefer::kLowest : Prefer::kHighest;
    const std::optional<Range> piece = heap.Find(size, within, prefer);
    ASSERT_EQ(piece, Expected(size, within, prefer));
    if (piece && random() % 5 < 3) {
      heap.Take(*piece);
      ends[piece->begin] = piece->end;
    } else if (const auto victim = ends.lower_bound(random() % kRange.end); victim != ends.end()) {
      heap.Free({victim->first, victim->second});
      ends.erase(victim);
    }
    if (step % 100 == 0) heap.Check();
  }
  for (const auto& [begin, end] : ends) heap.Free({begin, end});

  EXPECT_EQ(heap.Find(kRange.size(), kRange, Prefer::kLowest), kRange);
}

#ifdef __SANITIZE_ADDRESS__
TEST_F(HeapTest, FreedBlockIsPoisonedUntilItIsUsedAgain) {
  const Range block{kRange.begin, kRange.begin + 256};
  const volatile std::byte* inside = memory.data() + block.begin + 128;
  heap.Take(block);
  heap.Free(block);

  EXPECT_DEATH(std::ignore = std::byte{*inside}, "use-after-poison");

  heap.Take(block);
  EXPECT_EQ(std::byte{*inside}, std::byte{0});
}
#endif

class PlacementTest : public testing::Test {
 protected:
  Mapping memory = Mapping::Private(kRange.end);
  Placement placement{ArenaView(memory.data()), kRange};
};

TEST_F(PlacementTest, SmallBlocksLeaveATwentiethForLargeOnesAndRoomForNodes) {
  while (placement.Allocate(64)) {
  }

  EXPECT_LE(placement.free_bytes(), kRange.size() / 20 + kRange.size() / 32);
  EXPECT_TRUE(placement.Allocate(kRange.size() / 20 / 512 * 512));
  EXPECT_TRUE(placement.AllocateNodeChunk());
}

TEST_F(PlacementTest, SmallBlocksStayOutOfTheHolesBetweenLargeOnes) {
  std::vector<Range> large;
  while (const std::optional<Range> block = placement.Allocate(kRange.size() / 32)) {
    large.push_back(*block);
  }
  placement.Free(large[10]);

  while (const std::optional<Range> block = placement.Allocate(64)) {
    ASSERT_FALSE(block->Overlaps(large[10]));
  }
  EXPECT_EQ(placement.Allocate(large[10].size()), large[10]);
}

TEST_F(PlacementTest, WhatIsReservedIsNotAllocated) {
  placement.reservations().Add(kRange);
  EXPECT_FALSE(placement.Allocate(64));
  EXPECT_FALSE(placement.Allocate(8192));
  EXPECT_FALSE(placement.AllocateNodeChunk());

  placement.reservations().Remove(kRange);
  EXPECT_TRUE(placement.Allocate(64));
}

TEST(OffsetSet, AgreesWithAStdSet) {
  constexpr size_t kSize = size_t{1} << 30;
  std::mt19937_64 random(1);
  OffsetSet set(kSize);
  std::set<Offset> model;
  // Members near each other and far apart, so that searches pass through every level.
  const auto any_position = [&] { return (random() % kSize >> random() % 20) & -kGranule; };
  for (int step = 1; step <= 20000; ++step) {
    const Offset offset = OffsetAt(any_position());
    if (random() % 3 != 0) {
      ASSERT_EQ(set.Insert(offset), model.insert(offset).second);
    } else if (const auto member = model.lower_bound(offset); member != model.end()) {
      set.Erase(*member);
      model.erase(member);
    }
    const auto [begin, end] = std::minmax({any_position(), any_position()});
    const auto first = model.lower_bound(OffsetAt(begin));
    const auto past = model.lower_bound(OffsetAt(end));
    ASSERT_EQ(set.First({begin, end}), first == past ? std::nullopt : std::optional(*first));
    ASSERT_EQ(set.Last({begin, end}),
              first == past ? std::nullopt : std::optional(*std::prev(past)));
    if (step % 500 == 0) {
      set.Clear();
      model.clear();
    }
  }
  EXPECT_FALSE(set.Insert(Offset{UINT32_MAX}));
}

}  // namespace
}  // namespace shapecache::internal
