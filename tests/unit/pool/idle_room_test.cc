// Held shapes keep the boundary between the zones from moving, so tables must take the room of idle
// shapes behind it.
#include <cstdint>
#include <functional>
#include <random>

#include <gtest/gtest.h>

#include "tests/unit/pool/in_process_worker.h"

namespace shapecache::internal {
namespace {

constexpr int64_t kLimit = 32 * kMiB;
constexpr int64_t kShapesPerLimit = kLimit / 112;  // With their share of the index.

class IdleRoom : public testing::Test {
 protected:
  struct Loop {
    int64_t table_bytes = 8 * kKiB;
    int64_t percent = 0;  // Of the limit, which its tables take in all.
  };
  struct Cost {
    int misses = 0;
    int scans = 0;
  };

  void SetUp() override {
    FixHashSeed(pool);
    worker.OnEachScan([this] {
      ++scans;
      on_scan();
    });
  }
  void TearDown() override { EXPECT_NO_THROW(pool.CheckInvariants()); }

  // Uses shapes that take `percent` of the limit twice, and holds one in `hold_every`.
  void AddIdleShapes(int64_t percent, int64_t hold_every = INT64_MAX) {
    shapes = kShapesPerLimit * percent / 100;
    for (int64_t i = 1; i <= shapes; ++i) {
      if (i % hold_every == 0) worker.Hold(ShapeKey(Numbered(i)), ++held_);
      worker.Use(ShapeKey(Numbered(i)));
    }
    for (int64_t i = 1; i <= shapes; ++i) worker.Use(ShapeKey(Numbered(i)));
  }
  void HoldNewShapes(int64_t count) {
    for (int64_t i = 1; i <= count; ++i) worker.Hold(ShapeKey(Numbered(shapes + i)), ++held_);
  }

  Cost Run(const Loop& loop, int passes) {
    const int64_t count = kLimit * loop.percent / 100 / loop.table_bytes;
    Cost cost;
    for (int64_t i = 0; i < passes * count; ++i) {
      scans = 0;
      cost.misses += worker.Use(TadKey(Rows(loop.table_bytes / 8, i % count), {1}, false)) ? 0 : 1;
      cost.scans += scans;
    }
    return cost;
  }

  Pool pool{{.memory_limit = kLimit}};
  InProcessWorker worker{pool};
  std::function<void()> on_scan = [] {};
  int64_t shapes = 0;
  int scans = 0;  // For the latest request.

 private:
  uint32_t held_ = 0;
};

TEST_F(IdleRoom, BetweenHeldShapesGoesToTables) {
  AddIdleShapes(/*percent=*/80, /*hold_every=*/100);
  const Loop loop{.percent = 43};

  Run(loop, /*passes=*/6);

  EXPECT_EQ(Run(loop, /*passes=*/1).misses, 0);
}

TEST_F(IdleRoom, GoesToSeveralTablesForEachScan) {
  AddIdleShapes(/*percent=*/50);
  HoldNewShapes(10'000);
  const Loop loop{.percent = 65};
  Run(loop, /*passes=*/1);

  const Cost cost = Run(loop, /*passes=*/4);

  EXPECT_EQ(Run(loop, /*passes=*/1).misses, 0);
  EXPECT_LT(cost.scans, cost.misses / 4);
}

TEST_F(IdleRoom, CostsFewScansOnceTablesHaveTakenItAllAndStillDoNotFit) {
  AddIdleShapes(/*percent=*/70, /*hold_every=*/150);
  const Loop loop{.percent = 70};
  Run(loop, /*passes=*/5);

  const Cost cost = Run(loop, /*passes=*/1);

  EXPECT_LT(cost.scans, cost.misses / 4);
}

TEST_F(IdleRoom, ThatTablesHaveTakenGoesToTheNextLoop) {
  AddIdleShapes(/*percent=*/70);
  HoldNewShapes(10'000);
  Run({.percent = 65}, /*passes=*/6);
  const Loop next{.table_bytes = 256 * kKiB, .percent = 50};

  Run(next, /*passes=*/8);

  EXPECT_EQ(Run(next, /*passes=*/1).misses, 0);
}

TEST_F(IdleRoom, InWhichAWorkerKeepsTakingShapesCostsNoRefusal) {
  constexpr int64_t kOneInUsePer = 1000;
  AddIdleShapes(/*percent=*/90);
  HoldNewShapes(100);
  InProcessWorker other(pool);
  std::mt19937_64 random(1);
  on_scan = [&] {
    for (uint32_t cell = 0; cell < 64; ++cell) {
      const auto shape = static_cast<int64_t>(random() % (shapes / kOneInUsePer));
      other.Release(cell);
      other.Find(ShapeKey(Numbered(1 + shape * kOneInUsePer)), cell);
    }
  };

  for (int pass = 0; pass < 10; ++pass) {
    for (int64_t i = 1; i <= shapes; i += kOneInUsePer) worker.Use(ShapeKey(Numbered(i)));
    EXPECT_NO_THROW(Run({.table_bytes = 512 * kKiB, .percent = 30}, /*passes=*/1));
  }
}

}  // namespace
}  // namespace shapecache::internal
