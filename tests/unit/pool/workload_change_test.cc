// Whatever a pool has been through, it comes to serve a loop that fits it, and its scans of
// the leases cost no more than its misses.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <ostream>
#include <random>
#include <vector>

#include <gtest/gtest.h>

#include "tests/unit/pool/in_process_worker.h"

namespace shapecache::internal {
namespace {

constexpr uint64_t kLimit = kMiB;

enum class Keys { kShapes, kTables, kPacksOfOneTable, kShapesAndTables };

// A loop over keys that no other phase has.
struct Phase {
  Keys keys = Keys::kShapes;
  size_t rank = 3;          // Of the shapes.
  int64_t table_bytes = 0;  // Of each table.
  int64_t percent = 0;      // Of the limit, which the keys take in all.
  int passes = 1;
  int hold_every = 0;  // Its first pass holds one key in so many, until the last phase.
};

void PrintTo(const Phase& phase, std::ostream* out) {
  *out << "{Keys(" << static_cast<int>(phase.keys) << "), " << phase.rank << ", "
       << phase.table_bytes << ", " << phase.percent << ", " << phase.passes << ", "
       << phase.hold_every << "}";
}

// The requests of one pass. Those with a table are for the pack along {1}.
struct Request {
  Shape shape;
  bool is_pack = false;
};

std::vector<Request> RequestsOf(const Phase& phase, int64_t number) {
  constexpr int64_t kPackBytes = 256;  // With its shape and their share of the index.
  const int64_t count = phase.table_bytes / 8;
  const int64_t shape_bytes = 64 + 16 * static_cast<int64_t>(phase.rank);
  const int64_t total = static_cast<int64_t>(kLimit) * phase.percent / 100;
  std::vector<Request> requests;
  int64_t in_shapes = 0;
  int64_t in_packs = phase.keys == Keys::kPacksOfOneTable ? phase.table_bytes : 0;
  for (int64_t i = number << 20;; ++i) {
    if (phase.keys == Keys::kPacksOfOneTable) {
      const int64_t stride = 1 + number;
      requests.push_back(
          {Shape::Strided(DType::kInt8, {count, 2}, {stride, count * stride + i}), true});
      in_packs += kPackBytes;
    } else if (phase.keys == Keys::kTables ||
               (phase.keys == Keys::kShapesAndTables && in_packs <= in_shapes)) {
      requests.push_back({Rows(count, i), true});
      in_packs += kPackBytes + phase.table_bytes;
    } else {
      std::vector<int64_t> extents(phase.rank, 1);
      extents[0] = 1 + i;
      requests.push_back({Shape::Dense(DType::kInt8, extents)});
      in_shapes += shape_bytes;
    }
    if (in_shapes + in_packs <= total) continue;
    if (requests.size() > 1) requests.pop_back();
    return requests;
  }
}

// Up to six phases of any kind, and then a loop that takes at most half of the limit.
std::vector<Phase> RandomPhases(uint64_t seed) {
  constexpr std::array<size_t, 8> kRanks = {1, 1, 2, 3, 4, 8, 16, 32};
  constexpr std::array kHolds = {0, 0, 0, 0, 0, 0, 0, 0, 1, 3, 20, 200};
  std::mt19937_64 random(seed);
  const auto between = [&](int low, int high) {
    return low + static_cast<int>(random() % (high - low + 1));
  };
  std::vector<Phase> phases(between(2, 7));
  for (Phase& phase : phases) {
    const bool last = &phase == &phases.back();
    const double largest = kLimit * (last ? 0.24 : 0.45);
    phase.keys = static_cast<Keys>(between(0, 3));
    phase.rank = kRanks[random() % kRanks.size()];
    phase.table_bytes = std::llround(64 * std::pow(largest / 64, between(0, 1000) / 1000.0));
    phase.passes = std::max(between(-1, 4), 1);
    phase.percent = last ? between(10, 50) : between(5, phase.passes == 1 ? 200 : 100);
    phase.hold_every = last ? 0 : kHolds[random() % kHolds.size()];
  }
  return phases;
}

class WorkloadChange : public testing::Test {
 protected:
  void SetUp() override {
    FixHashSeed(pool);
    worker.OnEachScan([this] { holds_scanned_ += held_; });
  }

  void TearDown() override {
    constexpr uint64_t kHoldsPerMiss = 400;  // A scan of so many takes as long as a miss.
    const PoolStats stats = pool.Stats();
    EXPECT_LE(holds_scanned_, kHoldsPerMiss * (stats.shapes.misses + stats.tads.misses));
    EXPECT_NO_THROW(pool.CheckInvariants());
  }

  // Returns the pass's hit ratio.
  double RunPass(const std::vector<Request>& requests, int hold_every = 0) {
    double hits = 0;
    for (size_t i = 0; i < requests.size(); ++i) {
      const auto& [shape, is_pack] = requests[i];
      const Key key = is_pack ? TadKey(shape, {1}, false) : ShapeKey(shape);
      try {
        if (hold_every != 0 && i % hold_every == 0) {
          worker.Hold(key, held_ + 1);
          ++held_;
        } else {
          hits += worker.Use(key) ? 1 : 0;
        }
      } catch (const Error&) {
        if (held_ == 0) throw;
      }
    }
    return hits / static_cast<double>(requests.size());
  }

  void Run(const Phase& phase) {
    const std::vector<Request> requests = RequestsOf(phase, ++phases_);
    for (int pass = 0; pass < phase.passes; ++pass) {
      RunPass(requests, pass == 0 ? phase.hold_every : 0);
    }
  }

  void ExpectToFollow(const Phase& phase) {
    const std::vector<Request> requests = RequestsOf(phase, ++phases_);
    double ratio = 0;
    for (int pass = 0; pass < 10 && ratio < 0.95; ++pass) ratio = RunPass(requests);
    EXPECT_GE(ratio, 0.95);
  }

  void ExpectToFollowTheLast(const std::vector<Phase>& phases) {
    SCOPED_TRACE(testing::PrintToString(phases));
    std::for_each(phases.begin(), phases.end() - 1, [&](const Phase& phase) { Run(phase); });
    for (; held_ > 0; --held_) worker.Release(held_);
    ExpectToFollow(phases.back());
  }

  Pool pool{{.memory_limit = kLimit}};
  InProcessWorker worker{pool};

 private:
  uint32_t held_ = 0;
  uint64_t holds_scanned_ = 0;
  int64_t phases_ = 0;
};

TEST_F(WorkloadChange, TablesGrowPastAHeldTable) {
  Run({.keys = Keys::kTables, .table_bytes = kLimit / 20, .percent = 6, .hold_every = 1});
  Run({.keys = Keys::kShapes, .rank = 8, .percent = 100});

  ExpectToFollow({.keys = Keys::kTables, .table_bytes = 8 * kKiB, .percent = 40});
}

TEST_F(WorkloadChange, TablesUseTheIdleRoomBehindHeldShapes) {
  Run({.keys = Keys::kShapes, .percent = 60, .passes = 2});
  Run({.keys = Keys::kShapes, .percent = 10, .hold_every = 1});

  ExpectToFollow({.keys = Keys::kTables, .table_bytes = 8 * kKiB, .percent = 65});
}

TEST_F(WorkloadChange, ShapesGrowPastAHeldTable) {
  Run({.keys = Keys::kTables, .table_bytes = 16 * kKiB, .percent = 70, .passes = 2});
  Run({.keys = Keys::kTables, .table_bytes = kLimit / 20, .percent = 6, .hold_every = 1});
  Run({.keys = Keys::kTables, .table_bytes = 16 * kKiB, .percent = 18, .passes = 2});

  ExpectToFollow({.keys = Keys::kShapes, .percent = 40});
}

TEST_F(WorkloadChange, TablesReplaceAnIdleOneThatVeryManyPacksUse) {
  ExpectToFollowTheLast(
      {{.keys = Keys::kPacksOfOneTable, .table_bytes = 16 * kKiB, .percent = 66, .passes = 2},
       {.keys = Keys::kTables, .table_bytes = kLimit / 8, .percent = 38}});
}

TEST_F(WorkloadChange, HugeTablesReplaceIdleShapesThatWereUsedOften) {
  ExpectToFollowTheLast({{.keys = Keys::kShapes, .percent = 100, .passes = 4},
                         {.keys = Keys::kTables, .table_bytes = kLimit / 7, .percent = 45}});
}

TEST_F(WorkloadChange, AnIdleTableThatVeryManyPacksUseDoesNotKeepThoseHot) {
  ExpectToFollowTheLast(
      {{.keys = Keys::kPacksOfOneTable, .table_bytes = 127'430, .percent = 65, .passes = 4},
       {.keys = Keys::kTables, .table_bytes = 3164, .percent = 36},
       {.keys = Keys::kPacksOfOneTable, .table_bytes = 991, .percent = 18}});
}

TEST_F(WorkloadChange, TablesOutliveTheirPacksAtTheBoundary) {
  ExpectToFollowTheLast({{.keys = Keys::kShapes, .rank = 1, .percent = 44, .hold_every = 3},
                         {.keys = Keys::kShapes, .rank = 1, .percent = 60},
                         {.keys = Keys::kTables, .table_bytes = 5920, .percent = 33}});
}

TEST_F(WorkloadChange, TheIndexReclaimsSmallRecordsThatItHasPassed) {
  ExpectToFollowTheLast(
      {{.keys = Keys::kTables, .table_bytes = 404, .percent = 184},
       {.keys = Keys::kPacksOfOneTable, .table_bytes = 25'198, .percent = 63, .passes = 3},
       {.keys = Keys::kPacksOfOneTable, .table_bytes = 310, .percent = 77, .passes = 4},
       {.keys = Keys::kTables, .table_bytes = 389, .percent = 34}});
}

TEST_F(WorkloadChange, ShapesGrowPastAHugeTableThatIsHot) {
  ExpectToFollowTheLast(
      {{.keys = Keys::kPacksOfOneTable, .table_bytes = 14'124, .percent = 5, .hold_every = 1},
       {.keys = Keys::kTables, .table_bytes = 246, .percent = 115},
       {.keys = Keys::kTables, .table_bytes = 391'374, .percent = 140, .hold_every = 3},
       {.keys = Keys::kShapes, .rank = 1, .percent = 83},
       {.keys = Keys::kShapes, .rank = 1, .percent = 61, .passes = 2},
       {.keys = Keys::kTables, .table_bytes = 7505, .percent = 79, .passes = 4},
       {.keys = Keys::kShapes, .rank = 32, .percent = 49}});
}

TEST_F(WorkloadChange, TwoTablesWinRoomThoughAFifthOfThePoolIsFreeInPieces) {
  ExpectToFollowTheLast(
      {{.keys = Keys::kPacksOfOneTable, .table_bytes = 16'136, .percent = 70, .passes = 2},
       {.keys = Keys::kTables, .table_bytes = 134'152, .percent = 38}});
}

TEST_F(WorkloadChange, SweepsGoInBatchesThoughHardlyARecordIsCold) {
  Run({.keys = Keys::kPacksOfOneTable, .table_bytes = 15'858, .percent = 79});
  Run({.keys = Keys::kPacksOfOneTable, .table_bytes = 17'964, .percent = 88, .hold_every = 1});
}

class RandomWorkloads : public WorkloadChange, public testing::WithParamInterface<int> {};

TEST_P(RandomWorkloads, EndInALoopThatHits) { ExpectToFollowTheLast(RandomPhases(GetParam())); }

INSTANTIATE_TEST_SUITE_P(Seeds, RandomWorkloads, testing::Range(0, 60));

}  // namespace
}  // namespace shapecache::internal
