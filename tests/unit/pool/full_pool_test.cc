// How full a pool gets, what a miss costs it then, and how often it hits.
#include <random>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "tests/support/request_patterns.h"
#include "tests/unit/pool/in_process_worker.h"

namespace shapecache::internal {
namespace {

using test::KeyMix;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr uint64_t kLimit = 4 * kMiB;
constexpr int64_t kShapesPerLimit = kLimit / 96;

class FullPool : public testing::Test {
 protected:
  void SetUp() override { FixHashSeed(pool); }
  void TearDown() override { EXPECT_NO_THROW(pool.CheckInvariants()); }

  Shape NextShape(size_t rank = 3) {
    std::vector<int64_t> extents(rank, 1);
    extents[0] = ++asked;
    return Shape::Dense(DType::kInt8, extents);
  }
  void AddShape(size_t rank = 3) { pool.GetOrCreate(ShapeKey(NextShape(rank))); }
  void AddTable(size_t bytes) { pool.GetOrCreate(TadKey(Rows(bytes / 8, ++asked), {1}, false)); }
  // Fills the pool with shapes, and holds one in `every`.
  void FillAndHold(int every) {
    for (int64_t i = 0; evictions() == 0; ++i) {
      i % every == 0 ? void(worker.Hold(ShapeKey(NextShape()), ++held)) : AddShape();
    }
  }
  void HoldUntilRefused() {
    EXPECT_THROW(
        for (;;) { worker.Hold(ShapeKey(NextShape()), ++held); }, Error);
  }

  [[nodiscard]] uint64_t evictions() const {
    const PoolStats stats = pool.Stats();
    return stats.shapes.evictions + stats.tads.evictions;
  }
  [[nodiscard]] double fill() const {
    return static_cast<double>(pool.Stats().memory.used_bytes) / kLimit;
  }
  // Counts the scans of the leases from now on.
  void CountScans() {
    worker.OnEachScan([this] { ++scans; });
  }

  Pool pool{{.memory_limit = kLimit}};
  InProcessWorker worker{pool};
  std::mt19937_64 random{1};
  int64_t asked = 0;
  uint32_t held = 0;
  int scans = 0;
};

class FullPoolOfRank : public FullPool, public testing::WithParamInterface<size_t> {};

TEST_P(FullPoolOfRank, IsOver85PercentFullBeforeItsFirstEvictionAndStaysSo) {
  while (fill() < 0.85) {
    for (int i = 0; i < 50; ++i) AddShape(GetParam());
  }
  EXPECT_EQ(evictions(), 0);

  for (size_t i = 0; i < 2 * kShapesPerLimit / (1 + GetParam() / 4); ++i) AddShape(GetParam());
  EXPECT_GT(fill(), 0.85);
}

INSTANTIATE_TEST_SUITE_P(Ranks, FullPoolOfRank, testing::Values(1, 2, 3, 8, 32));

// The parameter is the number of shapes that come with each table.
class FullPoolOfTables : public FullPool, public testing::WithParamInterface<int> {};

TEST_P(FullPoolOfTables, IsOver85PercentFullBeforeItsFirstEvictionAndStaysSo) {
  const auto add = [&] {
    AddTable(1024 + random() % (kLimit / 100));
    for (int i = 0; i < GetParam(); ++i) AddShape(1 + random() % 6);
  };
  while (fill() < 0.85) add();
  EXPECT_EQ(evictions(), 0);

  for (int i = 0; i < 500; ++i) add();
  EXPECT_GT(fill(), 0.85);
}

INSTANTIATE_TEST_SUITE_P(Mixes, FullPoolOfTables, testing::Values(0, 20, 200));

TEST_F(FullPool, TheIndexTakesRoomFromTablesWhenShapesFollowThem) {
  for (int i = 0; i < 200; ++i) AddTable(kLimit / 100);

  for (int round = 0; round < 3; ++round) {
    for (int64_t i = 1; i < kShapesPerLimit * 3 / 4; ++i) worker.Use(ShapeKey(Numbered(i)));
  }

  EXPECT_GT(pool.Stats().shapes.entries, kShapesPerLimit * 7 / 10);
}

// The parameter is how often each shape was used.
class FullPoolOfDeadShapes : public FullPool, public testing::WithParamInterface<int> {};
INSTANTIATE_TEST_SUITE_P(Uses, FullPoolOfDeadShapes, testing::Values(1, 3));

TEST_P(FullPoolOfDeadShapes, GivesItsRoomToALoopOverTables) {
  for (int64_t i = 0; i < kShapesPerLimit; ++i) {
    for (int use = 0; use < GetParam(); ++use) worker.Use(ShapeKey(Numbered(i)));
  }

  int hits = 0;
  for (int round = 0; round < 6; ++round) {
    hits = 0;
    for (int i = 0; i < 100; ++i) hits += worker.Use(TadKey(Rows(kLimit / 8 / 150, i), {1}, false));
  }

  EXPECT_EQ(hits, 100);
}

TEST_F(FullPool, ATableThatLandsAmongShapesLeavesThemTheirRoom) {
  for (int64_t i = 0; evictions() == 0; ++i) {
    const bool hold = i > kShapesPerLimit / 5 && i % 2000 == 0;
    hold ? void(worker.Hold(ShapeKey(NextShape()), ++held)) : AddShape();
  }
  AddTable(kLimit / 8);

  int64_t misses = 0;
  for (int round = 0; round < 5; ++round) {
    misses = 0;
    for (int64_t i = 0; i < kShapesPerLimit / 2; ++i) misses += !worker.Use(ShapeKey(Numbered(i)));
  }

  EXPECT_EQ(misses, 0);
}

TEST_F(FullPool, ATableThatARequestIsUsingIsNotInTheWayOfTheNext) {
  for (int64_t i = 0; i < kShapesPerLimit; ++i) AddShape();

  for (int i = 0; i < 20; ++i) {
    const Interned first = pool.GetOrCreate(TadKey(Rows(kLimit / 8 / 6, ++asked), {1}, false));
    EXPECT_NO_THROW(AddTable(kLimit / 7));
  }
}

TEST_F(FullPool, ShapesThatUseUpTheNodesAreNotRefusedBehindALongRunOfHeldOnes) {
  for (int i = 0; i < 10'000; ++i) worker.Hold(ShapeKey(NextShape(1)), ++held);

  for (int64_t i = 0; i < 3 * kShapesPerLimit; ++i) {
    const Shape shape = NextShape(1);
    ASSERT_NO_THROW(worker.Use(ShapeKey(shape))) << i;
    worker.Use(ShapeKey(shape));
  }
}

TEST_F(FullPool, AFewHugeTablesFillItToo) {
  for (int i = 0; i < 4; ++i) AddTable(kLimit * 22 / 100);

  EXPECT_EQ(evictions(), 0);
}

TEST_F(FullPool, AHeldHugeTableLeavesTheIndexItsRoom) {
  worker.Hold(TadKey(Rows(kLimit / 8 / 6, 0), {1}, false), ++held);

  while (evictions() == 0) AddShape();

  EXPECT_GT(fill(), 0.85);
}

TEST_F(FullPool, TheIndexTakesRoomFromTablesThatWereHot) {
  for (int i = 0; i < 235; ++i) {
    for (int use = 0; use < 3; ++use) worker.Use(TadKey(Rows(2000, i), {1}, false));
  }

  int64_t misses = 0;
  for (int round = 0; round < 8; ++round) {
    misses = 0;
    for (int64_t i = 0; i < kShapesPerLimit / 2; ++i) {
      misses += !worker.Use(ShapeKey(Numbered(i)));
      if (i % 100 == 0) worker.Use(TadKey(Rows(2000, 200 + i / 100 % 35), {1}, false));
    }
  }

  EXPECT_LT(misses, kShapesPerLimit / 100);
}

TEST_F(FullPool, ShapesGrowPastATableThatManyPacksUse) {
  const auto use_packs = [&] {
    for (int i = 0; i < 200; ++i) {
      worker.Use(TadKey(Shape::Strided(DType::kInt8, {1000, 2}, {1, 1000 + i}), {1}, false));
    }
  };
  while (fill() < 0.75) AddTable(16 * kKiB);
  use_packs();
  while (evictions() == 0) AddTable(16 * kKiB);

  int64_t misses = 0;
  for (int round = 0; round < 8; ++round) {
    misses = 0;
    for (int64_t i = 0; i < kShapesPerLimit * 2 / 5; ++i) {
      misses += !worker.Use(ShapeKey(Numbered(i)));
      if (i % 200 == 0) use_packs();
    }
  }

  EXPECT_LT(misses, kShapesPerLimit / 100);
}

TEST_F(FullPool, ALoopOfTwoTablesWinsRoomWhereOnlyOneFitted) {
  for (int64_t i = 0; i < kShapesPerLimit; ++i) AddShape();

  int hits = 0;
  for (int round = 0; round < 10; ++round) {
    hits = 0;
    for (int i = 0; i < 2; ++i) hits += worker.Use(TadKey(Rows(kLimit / 8 / 7, i), {1}, false));
  }

  EXPECT_EQ(hits, 2);
}

TEST_F(FullPool, TheGrowingIndexRebuildsAHotTableOnlyAFewTimes) {
  int misses = 0;
  for (int64_t i = 0; i < 2 * kShapesPerLimit; ++i) {
    AddShape(i < kShapesPerLimit / 2 ? 8 : 2);
    if (i % 10 == 0) misses += !worker.Use(TadKey(Rows(kLimit / 8 / 10, 0), {1}, false));
  }

  EXPECT_LE(misses, 10);
}

TEST_F(FullPool, HotTablesDoNotEvictEachOtherWhileOneOffShapesHaveTheRoom) {
  int misses = 0;
  for (int64_t i = 0; i < 3 * kShapesPerLimit; ++i) {
    AddShape();
    for (int table = 0; table < 4 && i % 100 == 0; ++table) {
      misses += !worker.Use(TadKey(Rows(kLimit / 8 * 15 / 100, table), {1}, false));
    }
  }

  EXPECT_LE(misses, 20);
}

TEST_F(FullPool, ATableThatThousandsOfPacksUseIsNotEvictedForAnother) {
  for (int64_t i = 0; evictions() == 0; ++i) {
    const Shape shape = Shape::Strided(DType::kInt8, {2000, 2}, {1, 2000 + i});
    pool.GetOrCreate(TadKey(shape, {1}, false));
  }

  for (int i = 0; i < 100; ++i) {
    const uint64_t before = evictions();
    AddTable(kLimit / 50);
    ASSERT_LT(evictions() - before, 2000);
  }
}

TEST_F(FullPool, ATableThatThousandsOfIdlePacksUseIsNotEvictedForALoopOfOthers) {
  for (int64_t i = 0; fill() < 0.6; ++i) {
    worker.Use(TadKey(Shape::Strided(DType::kInt8, {2000, 2}, {1, 2000 + i}), {1}, false));
  }
  while (fill() < 0.7) worker.Hold(ShapeKey(NextShape()), ++held);  // They stop the boundary.

  for (int i = 0; i < 8 * 44; ++i) {
    const uint64_t before = evictions();
    worker.Use(TadKey(Rows(kLimit / 8 / 128, i % 44), {1}, false));
    ASSERT_LT(evictions() - before, 2000);
  }
}

TEST_F(FullPool, AStreamOfTablesThatAreUsedTwiceLeavesHotShapesAlone) {
  constexpr int64_t kHot = kLimit / 2 / 112;  // With their share of the index.
  constexpr int64_t kShapesPerTable = kHot / 100;
  const auto use_table = [&](int64_t index) {
    worker.Use(TadKey(Rows(kLimit / 8 / 256, index), {1}, false));
  };
  int64_t misses = 0;
  for (int round = 0; round < 40; ++round) {
    if (round == 25) misses = 0;
    for (int64_t i = 0; i < kHot; ++i) {
      misses += !worker.Use(ShapeKey(Numbered(i)));
      if (i % kShapesPerTable != 0) continue;
      use_table(++asked);
      use_table(asked);
    }
  }

  EXPECT_LT(misses, 15 * kHot / 20);
}

TEST_F(FullPool, TablesAmongHeldShapesEvictAtMostFourTimesTheirSize) {
  constexpr size_t kTableBytes = 32 * kKiB;
  FillAndHold(100);
  const PoolStats before = pool.Stats();

  for (int i = 0; i < 30; ++i) AddTable(kTableBytes);

  const PoolStats after = pool.Stats();
  EXPECT_LE(
      (after.shapes.evictions - before.shapes.evictions) * 96 + after.tads.evictions * kTableBytes,
      4 * 30 * kTableBytes);
  EXPECT_GT(after.shapes.entries, before.shapes.entries * 9 / 10);
}

TEST_F(FullPool, OneOffTablesDoNotFlushHotShapesWhereverThoseLie) {
  std::vector<Shape> hot;
  const auto use_hot = [&] {
    int misses = 0;
    for (const Shape& shape : hot) misses += worker.Use(ShapeKey(shape)) ? 0 : 1;
    return misses;
  };
  for (int64_t i = 0; i < 2 * kShapesPerLimit; ++i) {
    i % 100 == 0 ? void(worker.Use(ShapeKey(hot.emplace_back(NextShape())))) : AddShape();
    if (i % 1000 == 0) use_hot();
  }
  use_hot();

  for (int i = 0; i < 1000; ++i) AddTable(8 * kKiB + random() % (32 * kKiB));

  EXPECT_EQ(use_hot(), 0);
}

TEST_F(FullPool, ATableThatFitsBetweenNoHeldShapesEvictsNothing) {
  FillAndHold(100);
  const uint64_t before = evictions();

  EXPECT_THAT([&] { AddTable(kLimit / 10); }, ThrowsMessage<Error>(HasSubstr("held")));

  EXPECT_EQ(evictions(), before);
  EXPECT_NO_THROW(AddTable(kLimit / 22));
}

TEST_F(FullPool, ATableFindsTheOneGapThatHeldShapesLeave) {
  for (int64_t i = 0; evictions() == 0; ++i) {
    const bool in_gap = i > kShapesPerLimit / 5 && i < kShapesPerLimit / 2;
    i % 100 == 0 && !in_gap ? void(worker.Hold(ShapeKey(NextShape()), ++held)) : AddShape();
  }

  EXPECT_NO_THROW(AddTable(kLimit / 4));
}

TEST_F(FullPool, ThatIsAllHeldRefusesWithoutScanningForEachKey) {
  HoldUntilRefused();
  EXPECT_GT(fill(), 0.85);
  CountScans();

  for (int i = 0; i < 1000; ++i) EXPECT_THROW(AddShape(), Error);

  EXPECT_LT(scans, 100);
}

TEST_F(FullPool, ThatIsAllHeldButForAFewRefusesRatherThanScanForEachKey) {
  HoldUntilRefused();
  for (uint32_t cell = 1; cell <= 3; ++cell) worker.Release(cell);
  CountScans();

  for (int i = 0; i < 1000; ++i) EXPECT_THROW(AddShape(), Error);

  EXPECT_LT(scans, 100);
}

TEST_F(FullPool, ThatWasAllHeldServesAsSoonAsTheWorkerLetsGo) {
  HoldUntilRefused();
  for (uint32_t cell = held / 2; cell <= held; ++cell) worker.Release(cell);

  EXPECT_NO_THROW(AddShape());
}

TEST_F(FullPool, ScansLessOftenTheMoreClientsThereAre) {
  for (int64_t i = 0; i < kShapesPerLimit; ++i) AddShape();
  CountScans();
  const auto scans_for_shapes = [&] {
    for (int i = 0; i < 10'000; ++i) AddShape();
    return std::exchange(scans, 0);
  };
  const int alone = scans_for_shapes();

  std::vector<std::unique_ptr<InProcessWorker>> idle(200);
  for (auto& client : idle) {
    client = std::make_unique<InProcessWorker>(pool);
    client->Release(4000);
  }

  EXPECT_LT(alone, 10'000 / 50);
  EXPECT_LT(scans_for_shapes(), alone / 3);
}

// The least hit ratios are 0.03 below the better of LRU and S3-FIFO, as `./dev bench` gives them.
struct Pattern {
  const char* name;
  text::Trace (*make)(const test::KeySet&);
  KeyMix mix;
  double fill;
  double least;
};

void PrintTo(const Pattern& pattern, std::ostream* out) { *out << pattern.name; }

text::Trace Skewed(const test::KeySet& keys) { return test::Zipf(keys, 0.7); }

class HitRatios : public testing::TestWithParam<Pattern> {};

TEST_P(HitRatios, AreNearTheBetterOfLruAndS3Fifo) {
  const auto [name, make, mix, fill, least] = GetParam();
  const uint64_t limit = mix == KeyMix::kShapes ? kMiB / 2 : 8 * kMiB;

  EXPECT_GE(HitRatio(make({mix, fill, limit}), limit), least);
}

INSTANTIATE_TEST_SUITE_P(
    Patterns, HitRatios,
    testing::Values(Pattern{"LoopThatFits", test::Loop, KeyMix::kShapes, 0.78, 0.9},
                    Pattern{"LoopThatDoesNot", test::Loop, KeyMix::kShapes, 1, 0.507},
                    Pattern{"LoopOfTables", test::Loop, KeyMix::kTables, 1.3, 0.311},
                    Pattern{"Shifting", test::ShiftingSets, KeyMix::kShapes, 0.5, 0.87},
                    Pattern{"ShiftingMix", test::ShiftingSets, KeyMix::kMixed, 0.5, 0.87},
                    Pattern{"Zipf", Skewed, KeyMix::kShapes, 4, 0.526},
                    Pattern{"ZipfMix", Skewed, KeyMix::kMixed, 2, 0.667}),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace shapecache::internal
