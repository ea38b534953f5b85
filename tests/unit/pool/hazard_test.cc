// The hazard protocol: first each dangerous interleaving, made to happen; then threads at random.
#include <algorithm>
#include <atomic>
#include <functional>
#include <optional>
#include <random>
#include <thread>
#include <vector>

#include <gtest/gtest.h>

#include "shapecache/error.h"
#include "tests/support/naive_tad.h"
#include "tests/unit/pool/in_process_worker.h"

namespace shapecache::internal {
namespace {

// A cell whose reader is held up after it has read a link, and before it publishes it.
struct LateCell {
  LeaseCell& cell;
  std::function<void()> meanwhile;

  void store(Offset record, std::memory_order order) {
    meanwhile();
    cell.store(record, order);
  }
};

class Hazard : public testing::Test {
 protected:
  Pool pool{{.memory_limit = kMiB}};
  InProcessWorker worker{pool};
  const Shape shape = Numbered(0);
  const Key key = ShapeKey(shape);
};

// Fails without the reader's re-check.
TEST_F(Hazard, ReaderThatPublishesAfterTheSweepMisses) {
  // Freed between two free blocks, a record keeps its bytes, so only the re-check can tell.
  pool.GetOrCreate(ShapeKey(Numbered(1)));
  [[maybe_unused]] const Record& record = worker.Hold(key, 0);
  pool.Clear({});
  worker.Release(0);
  LateCell cell{worker.cell(0), [&] { ASSERT_EQ(pool.Clear({}).shapes.dropped, 1); }};

  EXPECT_EQ(worker.reader().Find(key, cell), Offset::kNone);
#ifndef __SANITIZE_ADDRESS__  // The record is poisoned then.
  EXPECT_TRUE(HasKey(record, key));
#endif
}

// Fails without the lease scan.
TEST_F(Hazard, SweepSparesWhatACellHolds) {
  const Record& held = worker.Hold(key, 0);

  EXPECT_EQ(pool.Clear({}).shapes.kept, 1);
  EXPECT_EQ(worker.Find(key, 1), &held);

  worker.Release(0);
  worker.Release(1);
  EXPECT_EQ(pool.Clear({}).shapes.dropped, 1);
}

TEST_F(Hazard, AnswerIsHeldUntilItIsAcknowledged) {
  worker.Ask(key);
  EXPECT_EQ(pool.Clear({}).shapes.kept, 1);

  worker.Acknowledge();
  EXPECT_EQ(pool.Clear({}).shapes.dropped, 1);
}

TEST_F(Hazard, HeldPackKeepsItsShapeAndTable) {
  worker.Hold(TadKey(Rows(100, 0), {1}, false), 0);
  pool.GetOrCreate(TadKey(Rows(50, 0), {1}, false));

  const ClearResult cleared = pool.Clear({});

  EXPECT_EQ(cleared.tads.dropped, 1);
  EXPECT_EQ(cleared.shapes.kept, 1);
  EXPECT_EQ(pool.Stats().tads.bytes, 800);
}

TEST_F(Hazard, RetiredReaderFindsNothing) {
  pool.GetOrCreate(key);
  TrieReader reader(pool.arena().view());
  LateCell cell{worker.cell(0), [&] { reader.Retire(); }};

  EXPECT_EQ(reader.Find(key, cell), Offset::kNone);
}

TEST_F(Hazard, NothingIsFreedWhileALeaseHoldsEverythingOrAfterFreeze) {
  pool.GetOrCreate(key);
  worker.layout().holds_everything = 1;
  EXPECT_THROW(pool.Clear({}), Error);
  EXPECT_EQ(pool.Stats().blocked_sweeps, 1);

  worker.layout().holds_everything = 0;
  pool.Freeze();
  EXPECT_THROW(pool.Clear({}), Error);
  EXPECT_NE(worker.Find(key, 0), nullptr);
}

// The parameter says whether all hashes are equal.
class MidSweep : public testing::TestWithParam<bool> {
 protected:
  // Runs `step` inside a sweep: the victims are marked, and the leases that it knows of are
  // scanned, but it has not received those of new children yet.
  ClearResult ClearWith(const std::function<void()>& step) {
    bool done = false;
    worker.OnEachScan([&] {
      if (!std::exchange(done, true)) step();
    });
    const ClearResult result = pool.Clear({.tads = false});
    worker.OnEachScan([] {});
    return result;
  }

  Pool pool{{.memory_limit = kMiB, .fork_patience = {}, .collide_hashes = GetParam()}};
  InProcessWorker worker{pool};
  const Shape shape = Numbered(0);
  const Key key = ShapeKey(shape);
};

// Fails if the reader ignores marks: its lease has been scanned already.
TEST_P(MidSweep, ReaderThatMeetsAMarkedLinkMisses) {
  pool.GetOrCreate(key);

  const ClearResult cleared = ClearWith([&] { EXPECT_EQ(worker.Find(key, 0), nullptr); });

  EXPECT_EQ(cleared.shapes.dropped, 1);
}

TEST_P(MidSweep, ReaderThatThenAsksTheDaemonSavesTheRecord) {
  const Record* record = &*pool.GetOrCreate(key).entry;

  const ClearResult cleared = ClearWith([&] { EXPECT_EQ(&worker.Hold(key, 0), record); });

  EXPECT_EQ(cleared.shapes.dropped, 0);
  EXPECT_EQ(worker.Find(key, 1), record);
}

// With equal hashes the first new key splits the victim's slot. Without, one of thousands does.
TEST_P(MidSweep, MarkMovesWithItsLinkThroughASplit) {
  const int victims = GetParam() ? 1 : 500;
  const int newcomers = GetParam() ? 20 : 3000;
  for (int i = 0; i < victims; ++i) pool.GetOrCreate(ShapeKey(Numbered(i)));

  const ClearResult cleared = ClearWith([&] {
    for (int i = 0; i < newcomers; ++i) pool.GetOrCreate(ShapeKey(Numbered(victims + i)));
    for (int i = 0; i < victims; ++i) EXPECT_EQ(worker.Find(ShapeKey(Numbered(i)), 0), nullptr);
  });

  EXPECT_EQ(cleared.shapes.dropped, victims);
  EXPECT_EQ(pool.Stats().shapes.entries, newcomers);
  EXPECT_NO_THROW(pool.CheckInvariants());
}

// The parent let go before the scan came to it, and the child's lease was still in its socket.
TEST_P(MidSweep, ScanThatAForkOverlapsFindsTheChildsHold) {
  const Offset record = pool.arena().view().OffsetOf(&*pool.GetOrCreate(key).entry);
  std::optional<InProcessWorker> child;

  const ClearResult cleared = ClearWith([&] { child.emplace(pool).cell(0) = record; });

  EXPECT_EQ(cleared.shapes.kept, 1);
}

TEST_P(MidSweep, ScanThatCannotReceiveAChildFreesNothing) {
  pool.GetOrCreate(key);
  worker.layout().has_forked = 1;
  pool.leases().SetReceiveChildren([] { return false; });

  EXPECT_THROW(pool.Clear({}), Error);
  EXPECT_NE(worker.Find(key, 0), nullptr);
}

TEST_P(MidSweep, ScanThatAForkOfProtocol1OverlapsFreesNothing) {
  pool.GetOrCreate(key);

  EXPECT_THROW(ClearWith([&] { pool.leases().version1_forks().CountChild(); }), Error);
  EXPECT_NE(worker.Find(key, 0), nullptr);
}

INSTANTIATE_TEST_SUITE_P(EqualHashes, MidSweep, testing::Bool());

// A request with its answer, worked out beforehand.
struct Known {
  Shape shape;
  bool tad;
  test::NaivePack pack;

  [[nodiscard]] Key key() const { return tad ? TadKey(shape, {1}, false) : ShapeKey(shape); }

  [[nodiscard]] bool IsAnsweredBy(const Record& record) const {
    if (!std::ranges::equal(record.words(), shape.words())) return false;
    return !tad || (std::ranges::equal(record.tad_shape().words(), pack.words) &&
                    std::ranges::equal(record.offsets(), pack.offsets));
  }
};

std::vector<Known> KnownRequests(int count) {
  std::vector<Known> known;
  for (int i = 0; i < count; ++i) {
    if (i % 4 != 0) {
      known.push_back({Numbered(i), false, {}});
      continue;
    }
    const Shape shape = Shape::Strided(DType::kInt8, {1 + i % 1500, 2}, {1 + i % 97, 1});
    known.push_back({shape, true, test::NaiveTad(shape, {1})});
  }
  return known;
}

// Holds a few answers at a time, and checks each when it gets it and again before it lets go.
// Returns how many were wrong.
int HoldAndCheck(Pool& pool, const std::vector<Known>& known, int steps, uint64_t seed) {
  InProcessWorker worker(pool);
  std::mt19937_64 random(seed);
  std::array<std::pair<const Known*, const Record*>, 4> held{};
  int wrong = 0;
  for (int step = 0; step < steps; ++step) {
    const uint32_t cell = random() % held.size();
    auto& [request, record] = held[cell];
    if (record != nullptr && !request->IsAnsweredBy(*record)) ++wrong;
    worker.Release(cell);
    request = &known[random() % (random() % 2 == 0 ? 16 : known.size())];
    try {
      record = &worker.Hold(request->key(), cell);
      if (!request->IsAnsweredBy(*record)) ++wrong;
    } catch (const Error&) {
      record = nullptr;  // The others hold what is in the way.
    }
  }
  return wrong;
}

class HazardThreads : public testing::TestWithParam<bool> {};

TEST_P(HazardThreads, ReadersSeeRightBytesWhileSweepsRun) {
  Pool pool({.memory_limit = 256 * kKiB, .collide_hashes = GetParam()});
  const std::vector<Known> known = KnownRequests(2000);
  std::atomic<int> running = 3;
  std::atomic<int> wrong = 0;
  {
    std::vector<std::jthread> workers;
    workers.reserve(running);
    for (int seed = running; seed > 0; --seed) {
      workers.emplace_back([&, seed] {
        wrong += HoldAndCheck(pool, known, 10000, seed);
        --running;
      });
    }
    for (uint64_t next_clear = 0; running > 0; std::this_thread::yield()) {
      const PoolStats stats = pool.Stats();
      ASSERT_LE(stats.memory.used_bytes, stats.memory.limit_bytes);
      ASSERT_LE(pool.List({.max_entries = 5}).entries.size(), 5);
      if (stats.tads.misses < next_clear) continue;
      pool.Clear({});
      next_clear = stats.tads.misses + 300;
    }
  }

  EXPECT_EQ(wrong, 0);
  EXPECT_GT(pool.Stats().tads.evictions, 0);
  EXPECT_NO_THROW(pool.CheckInvariants());
}

INSTANTIATE_TEST_SUITE_P(EqualHashes, HazardThreads, testing::Bool());

}  // namespace
}  // namespace shapecache::internal
