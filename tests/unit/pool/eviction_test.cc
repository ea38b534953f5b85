// What the pool keeps, shares and gives up.
#include <thread>
#include <vector>

#include <gmock/gmock.h>

#include "core/pool/offset_tables.h"
#include "shapecache/error.h"
#include "tests/unit/pool/in_process_worker.h"

namespace shapecache::internal {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr int64_t kShapesPerLimit = kMiB / 96;
constexpr int64_t kOffsetsPerLimit = kMiB / 8;

class Eviction : public testing::Test {
 protected:
  void TearDown() override { EXPECT_NO_THROW(pool.CheckInvariants()); }

  void StreamShapes(int64_t count) {
    for (int64_t i = 0; i < count; ++i) pool.GetOrCreate(ShapeKey(Numbered(++streamed)));
  }
  const int64_t* Table(int64_t count, int64_t index) {
    return pool.GetOrCreate(TadKey(Rows(count, index), {1}, false)).entry->offsets().data();
  }
  // Returns the misses.
  int64_t UseShapes(int64_t count) {
    int64_t misses = 0;
    for (int64_t i = 0; i < count; ++i) misses += worker.Use(ShapeKey(Numbered(i))) ? 0 : 1;
    return misses;
  }

  Pool pool{{.memory_limit = kMiB}};
  InProcessWorker worker{pool};
  int64_t streamed = 1'000'000;
};

TEST_F(Eviction, HotShapesSurviveAStreamOfTenLimits) {
  constexpr int64_t kHot = kShapesPerLimit / 4;
  UseShapes(kHot);
  for (int limit = 0; limit < 10; ++limit) {
    EXPECT_EQ(UseShapes(kHot), 0);
    StreamShapes(kShapesPerLimit);
  }
  EXPECT_GT(pool.Stats().shapes.evictions, 9 * kShapesPerLimit);
}

TEST_F(Eviction, HotTablesSurviveAStreamOfTables) {
  constexpr int64_t kCount = kOffsetsPerLimit / 64;
  for (int round = 0; round < 20; ++round) {
    for (int hot = 0; hot < 16; ++hot) {
      const bool hit = worker.Use(TadKey(Rows(kCount, hot), {1}, false));
      EXPECT_EQ(hit, round > 0);
      worker.Use(TadKey(Rows(kCount, hot), {1}, false));
    }
    for (int i = 0; i < 32; ++i, ++streamed) Table(kCount / 2 + streamed * 61 % kCount, streamed);
  }
  EXPECT_GT(pool.Stats().tads.evictions, 500);
}

TEST_F(Eviction, HugeTablesDoNotFlushIdleHotShapes) {
  UseShapes(1000);
  UseShapes(1000);
  for (int i = 0; i < 50; ++i) Table(kOffsetsPerLimit / 2, i);

  EXPECT_EQ(UseShapes(1000), 0);
}

TEST_F(Eviction, ShapesAndTablesTakeRoomFromEachOther) {
  StreamShapes(kShapesPerLimit);
  Table(kOffsetsPerLimit * 3 / 4, 0);
  StreamShapes(kShapesPerLimit);

  EXPECT_GT(pool.Stats().shapes.entries, kShapesPerLimit / 2);
}

TEST_F(Eviction, ScatteredHoldsLeaveRoomForATable) {
  for (uint32_t cell = 0; cell < 200; ++cell) {
    worker.Hold(ShapeKey(Numbered(cell)), cell);
    StreamShapes(100);
  }

  EXPECT_NO_THROW(Table(kOffsetsPerLimit / 22, 0));
  EXPECT_THAT([&] { Table(kOffsetsPerLimit / 2, 1); }, ThrowsMessage<Error>(HasSubstr("held")));
}

TEST_F(Eviction, LongKeysFitAmongHotShortOnes) {
  // Every other record is hot, so the hand alone frees no hole that a long key fits.
  for (int64_t i = 0; i < kShapesPerLimit; ++i) {
    worker.Use(ShapeKey(Numbered(i)));
    if (i % 2 == 0) worker.Use(ShapeKey(Numbered(i)));
  }
  std::vector<int64_t> extents(kMaxRank, 1);
  for (extents[0] = 1; extents[0] < 200; ++extents[0]) {
    ASSERT_NO_THROW(pool.GetOrCreate(ShapeKey(Shape::Dense(DType::kBool, extents))));
  }
}

TEST_F(Eviction, TableOverTheLimitEvictsNothing) {
  StreamShapes(100);

  EXPECT_THAT([&] { Table(kOffsetsPerLimit, 0); },
              ThrowsMessage<Error>(HasSubstr("raise --memory-limit")));
  EXPECT_EQ(pool.Stats().shapes.entries, 100);
}

TEST_F(Eviction, ClearGivesBackEveryByte) {
  const uint64_t empty = pool.Stats().memory.used_bytes;
  StreamShapes(2 * kShapesPerLimit);
  for (int i = 1; i < 100; ++i) Table(int64_t{i} * 20, i % 7);

  pool.Clear({});

  EXPECT_EQ(pool.Stats().memory.used_bytes, empty);
  EXPECT_EQ(pool.Stats().tads.bytes, 0);
}

using SharedTables = Eviction;

TEST_F(SharedTables, ShorterPackUsesAPrefixUnlessItIsTiny) {
  const int64_t* table = Table(1000, 0);

  EXPECT_EQ(Table(300, 0), table);
  EXPECT_NE(Table(100, 0), table);
  EXPECT_NE(Table(1001, 0), table);
  EXPECT_NE(Table(1000, 1), table);
  EXPECT_EQ(pool.Stats().tads.bytes, 8 * (1000 + 100 + 2000 + 1000));
}

TEST_F(SharedTables, HeadroomIsLimitedByTheSizeOfThePool) {
  constexpr int64_t kCount = kOffsetsPerLimit / 4;
  Table(kCount, 0);
  const int64_t* grown = Table(kCount + 1, 0);

  EXPECT_EQ(Table(kCount + kOffsetsPerLimit / 20, 0), grown);
  EXPECT_LE(pool.Stats().tads.bytes, 8 * (2 * kCount + kOffsetsPerLimit / 16));
}

TEST_F(SharedTables, HeadroomOfHeldTablesIsAtMostAnEighthInAll) {
  constexpr int64_t kCount = kOffsetsPerLimit / 40;
  constexpr int64_t kFamilies = 10;
  for (int64_t family = 0; family < kFamilies; ++family) {
    Table(kCount - 1, family);
    worker.Hold(TadKey(Rows(kCount, family), {1}, false), family);
  }
  pool.Clear({});

  EXPECT_LE(pool.Stats().tads.bytes, 8 * kCount * kFamilies + kMiB / 8);
}

TEST(OffsetTables, RequestsThatRaceShareOneBudgetForHeadroom) {
  constexpr int64_t kCount = kOffsetsPerLimit / 20;
  const Arena arena(kMiB, false);
  Store store(arena);
  StripedTrie trie(arena, store);
  HugePages huge_pages(arena);
  OffsetTables tables(arena, store, trie, huge_pages);

  // Each has been told to double its table before any has built one.
  int64_t headroom = 0;
  for (int64_t i = 0; i < 8; ++i) {
    const TadPlan plan = PlanTad(TadKey(Rows(kCount, i), {1}, false));
    TableFamily family(plan);
    headroom += std::ssize(tables.Claim(family, 2 * kCount).entry->table_offsets()) - kCount;
  }

  EXPECT_GT(headroom, kCount);
  EXPECT_LE(headroom, kOffsetsPerLimit / 8);
}

TEST_F(SharedTables, HeadroomThatIsUsedOrFreedCanBeGivenAgain) {
  constexpr int64_t kCount = kOffsetsPerLimit / 100;
  for (const bool freed : {true, false}) {
    for (int64_t family = 0; family < 20; ++family) {
      Table(kCount, family);
      const int64_t* grown = Table(kCount + 1, family);
      if (freed) {
        ASSERT_EQ(pool.Stats().tads.bytes, 8 * 3 * kCount) << family;
        pool.Clear({});
      } else {
        ASSERT_EQ(Table(2 * kCount, family), grown) << family;
      }
    }
  }
}

TEST_F(SharedTables, HeadroomNeverMakesARequestFail) {
  // A held table, and a longer one of its own family or of another, which gets no headroom.
  const auto fits = [](int64_t count, int64_t family) {
    Pool fresh({.memory_limit = kMiB});
    InProcessWorker holder(fresh);
    holder.Hold(TadKey(Rows(kOffsetsPerLimit * 2 / 5, 0), {1}, false), 0);
    try {
      const Record& pack = holder.Hold(TadKey(Rows(count, family), {1}, false), 1);
      EXPECT_EQ(pack.offsets().back(), (count - 1) * (2 + family));
      return true;
    } catch (const Error&) {
      return false;
    }
  };
  int fitting = 0;
  int refused = 0;
  for (int64_t count = kOffsetsPerLimit * 2 / 5 + 1; count < kOffsetsPerLimit * 3 / 5;
       count += 101) {
    const bool without_headroom = fits(count, 1);
    EXPECT_EQ(fits(count, 0), without_headroom) << count;
    ++(without_headroom ? fitting : refused);
  }
  EXPECT_GT(fitting, 0);
  EXPECT_GT(refused, 0);
}

TEST_F(SharedTables, UnsharedBytesCountATableForEachPack) {
  worker.Hold(TadKey(Rows(1000, 0), {1}, false), 0);
  Table(900, 0);
  Table(900, 0);
  EXPECT_EQ(pool.Stats().tads.bytes, 8 * 1000);
  EXPECT_EQ(pool.Stats().unshared.now, 8 * 1900);

  pool.Clear({});
  Table(800, 0);

  EXPECT_EQ(pool.Stats().unshared.now, 8 * 1800);
  EXPECT_EQ(pool.Stats().unshared.peak, 8 * 1900);
  EXPECT_EQ(pool.Stats().unshared.total, 8 * 2700);
}

TEST_F(SharedTables, DtypesAndContiguousAxesDoNotMatter) {
  const Shape other = Shape::Dense(DType::kInt8, {10, 1, 100, 2});

  EXPECT_EQ(Table(1000, 0), pool.GetOrCreate(TadKey(other, {-1}, true)).entry->offsets().data());
}

TEST_F(SharedTables, RacingRequestsFillOneTable) {
  {
    std::vector<std::jthread> racers(4);
    for (std::jthread& racer : racers) {
      racer = std::jthread([&] {
        constexpr int64_t kCount = kOffsetsPerLimit / 2;
        EXPECT_EQ(Table(kCount, 0)[kCount - 1], 2 * (kCount - 1));
      });
    }
  }
  EXPECT_EQ(pool.Stats().tads.peak_bytes, kMiB / 2);
  EXPECT_EQ(pool.Stats().tads.misses, 1);
}

TEST_F(SharedTables, HeldBytesCountATableOnce) {
  worker.Hold(TadKey(Rows(1000, 0), {1}, false), 0);
  const uint64_t one = pool.Stats().memory.held_bytes;
  const Record& second = worker.Hold(TadKey(Rows(900, 0), {1}, false), 1);

  EXPECT_GT(one, 8000);
  EXPECT_EQ(pool.Stats().memory.held_bytes, one + BlockSizeOf(second));
}

}  // namespace
}  // namespace shapecache::internal
