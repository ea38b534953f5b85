#include "core/pool/heap.h"

#include <map>
#include <random>

#include <gtest/gtest.h>

#include "core/os/mapping.h"

namespace shapecache::internal {
namespace {

class HeapTest : public testing::Test {
 protected:
  static constexpr Range kRange{1024, 1024 + (1 << 20)};

  Mapping memory = Mapping::Private(kRange.end);
  Heap heap{ArenaView(memory.data()), kRange};
};

TEST_F(HeapTest, RandomBlocksNeverOverlapAndAllMergeAgain) {
  std::mt19937_64 random(1);
  std::map<size_t, size_t> ends;
  for (int step = 0; step < 20000; ++step) {
    const size_t size = kGranule * (1 + random() % (random() % 8 == 0 ? 4000 : 40));
    const size_t begin = random() % 5 < 3 ? BytesTo(heap.Allocate(size)) : 0;
    if (begin != 0) {
      const auto next = ends.lower_bound(begin);
      ASSERT_TRUE(next == ends.end() || begin + size <= next->first);
      ASSERT_TRUE(next == ends.begin() || std::prev(next)->second <= begin);
      ends[begin] = begin + size;
    } else if (const auto victim = ends.lower_bound(random() % kRange.end); victim != ends.end()) {
      heap.Free(OffsetAt(victim->first));
      ends.erase(victim);
    }
    if (step % 100 == 0) {
      ASSERT_EQ(heap.Check(), ends.size());
    }
  }
  for (const auto& [begin, end] : ends) heap.Free(OffsetAt(begin));

  EXPECT_EQ(BytesTo(heap.Allocate(kRange.size())), kRange.begin);
}

#ifdef __SANITIZE_ADDRESS__
TEST_F(HeapTest, FreedBlockIsPoisonedUntilItIsUsedAgain) {
  const Offset block = heap.Allocate(256);
  const volatile std::byte* inside = memory.data() + BytesTo(block) + 128;
  heap.Free(block);

  EXPECT_DEATH(std::ignore = std::byte{*inside}, "use-after-poison");

  ASSERT_EQ(heap.Allocate(256), block);
  EXPECT_EQ(std::byte{*inside}, std::byte{0});
}
#endif

TEST_F(HeapTest, SmallBlocksLeaveAQuarterForLargeOnes) {
  while (heap.Allocate(64) != Offset::kNone) {
  }

  EXPECT_EQ(heap.used_bytes(), kRange.size() / 4 * 3);
  EXPECT_NE(heap.Allocate(kRange.size() / 4), Offset::kNone);
}

TEST_F(HeapTest, WhatIsSetAsideIsNotAllocated) {
  heap.SetAside(kRange);
  EXPECT_EQ(heap.Allocate(64), Offset::kNone);

  heap.SetAside({});
  EXPECT_NE(heap.Allocate(64), Offset::kNone);
}

}  // namespace
}  // namespace shapecache::internal
