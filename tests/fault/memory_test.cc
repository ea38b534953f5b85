// The pool's bound, and what survives it.
#include <array>
#include <barrier>
#include <latch>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "core/wire/messages.h"
#include "tests/fault/fault_test.h"
#include "tests/support/raw_peer.h"

namespace shapecache::test {
namespace {

constexpr int64_t kLargeRows = 8'000'000;

// A table of 61 MiB, which no other `index` can share.
void AskForLargeTable(const Client& client, int64_t index) {
  const int64_t row = 300 + index;
  const TadRef pack = client.GetOrCreateTad(Shape::Dense(DType::kFloat32, {kLargeRows, row}), {1});
  ASSERT_EQ(pack.count(), kLargeRows);
  for (int64_t i = kLargeRows - 1; i >= 0; i -= 4099) ASSERT_EQ(pack.offsets()[i], i * row);
}

void UseHotShapes(const Client& client, int64_t count) {
  for (int64_t i = 0; i < count; ++i) client.GetOrCreate(Shape::Vector(DType::kBool, 1 + i));
}

// Nothing holds the longer pack that its table was made for.
TadRef PackWithAnothersTable(const Client& client, int64_t width) {
  const TadRef longer = Table(client, 256_KiB, width);
  TadRef pack = Table(client, 192_KiB, width);
  EXPECT_EQ(pack.offsets().data(), longer.offsets().data());
  return pack;
}

TEST(Memory, HotSetSurvivesAStreamOfTenLimits) {
  constexpr int64_t kHot = 2000;
  TestDaemon daemon({.memory_limit = 1_MiB});
  const Client hot = daemon.Connect();
  const Client stream = daemon.Connect();
  UseHotShapes(hot, kHot);

  for (int round = 0; round < 80; ++round) {
    UseHotShapes(hot, kHot);
    Flood(stream, 128_KiB);
    ASSERT_LE(stream.Stats().memory.used_bytes, 1_MiB);
  }

  EXPECT_GT(stream.Stats().shapes.evictions, 100'000);
  EXPECT_EQ(hot.LocalStats().misses, kHot);
}

TEST(Memory, DaemonLevelsOffUnderAStreamOfTenLimits) {
  if (kSanitized) GTEST_SKIP() << kNoResidentBytes;
  TestDaemon daemon({.memory_limit = 4_MiB});
  daemon.Flood(8_MiB);
  const int64_t when_full = ResidentBytes(daemon.process().pid());

  daemon.Flood(40_MiB);

  EXPECT_LE(ResidentBytes(daemon.process().pid()), when_full + 2_MiB);
}

TEST(Memory, LargeTablesCountInBytesAndDoNotFlushHotShapes) {
  constexpr int64_t kHot = 1000;
  TestDaemon daemon({.memory_limit = 128_MiB});
  const Client client = daemon.Connect();
  const Client hot = daemon.Connect();
  UseHotShapes(hot, kHot);
  UseHotShapes(hot, kHot);

  for (int index = 0; index < 4; ++index) {
    AskForLargeTable(client, index);
    UseHotShapes(hot, kHot);
  }

  const Stats stats = client.Stats();
  EXPECT_EQ(stats.tads.evictions, 3);
  EXPECT_EQ(stats.tads.peak_bytes, kLargeRows * sizeof(int64_t));
  EXPECT_EQ(hot.LocalStats().misses, kHot);
}

TEST(Memory, OtherMissesAreAnsweredWhileALargeTableIsFilled) {
  TestDaemon daemon({.memory_limit = 128_MiB});
  const Process large = Worker([&] {
    const Client client = daemon.Connect();
    for (int index = 0;; ++index) AskForLargeTable(client, index);
  });
  const Client client = daemon.Connect();
  int64_t next = 0;

  EXPECT_TRUE(Eventually([&] {
    const CacheStats before = client.Stats().tads;
    client.GetOrCreate(NumberedShape(next++));
    // A table counts from before it is filled, and its pack only afterwards.
    return before.bytes > 0 && before.entries == 0 && client.Stats().tads == before;
  }));
}

// The tests of held entries can fail only if this is so.
TEST(Memory, ChurnEvictsAllThatNobodyHolds) {
  TestDaemon daemon(kSmallDaemon);
  const Client client = daemon.Connect();
  for (int use = 0; use < 3; ++use) Ask(client, 0, 120);
  ASSERT_EQ(client.LocalStats().misses, 120);

  daemon.Churn(2 * kSmallPool);

  Ask(client, 0, 120);
  EXPECT_EQ(client.LocalStats().misses, 240);
}

TEST(Memory, HeldEntriesKeepTheirBytesAndAddressThroughChurn) {
  TestDaemon daemon(kSmallDaemon);
  const Client client = daemon.Connect();
  const Answers held = Ask(client, 0, 90);

  daemon.Churn(10 * kSmallPool);

  EXPECT_GT(client.Stats().shapes.evictions, 10'000);
  EXPECT_TRUE(AllRightAndShared(held));
  for (int i = 0; i < 90; ++i) EXPECT_EQ(Answer(client, i).address(), held[i].address());
}

TEST(Memory, ClearDropsOnlyWhatNobodyHolds) {
  if (kThreadSanitizer) GTEST_SKIP() << kNoGrpc;
  TestDaemon daemon(kSmallDaemon);
  const Client client = daemon.Connect();
  Answers held = Ask(client, 0, 5);  // Three shapes, and two packs with a shape each.
  daemon.Churn(10 * kSmallPool);
  const Stats before = client.Stats();

  EXPECT_THAT(ClearPool(daemon), testing::AllOf(HasSubstr("\"kept\":5"), HasSubstr("\"kept\":2")));
  EXPECT_EQ(client.Stats().shapes.entries, 5);
  EXPECT_EQ(client.Stats().shapes.peak_entries, before.shapes.peak_entries);
  daemon.Churn(kSmallPool);
  EXPECT_TRUE(AllRightAndShared(held));
  for (int i = 0; i < 5; ++i) EXPECT_EQ(Answer(client, i).address(), held[i].address());

  held.clear();
  ClearPool(daemon);
  EXPECT_EQ(client.Stats().shapes.bytes + client.Stats().tads.bytes, 0);
}

TEST(Memory, OthersGetPrivateCopiesWhileOneWorkerHoldsThePool) {
  TestDaemon daemon(kSmallDaemon);
  const Steps steps;
  Process hoarder = Worker([&] {
    const Client client = daemon.Connect({.name = "hoarder", .deadline = kPatient.deadline});
    std::vector<ShapeRef> hoard;
    while (client.LocalStats().fallbacks.exhausted < 200) {
      hoard.push_back(client.GetOrCreate(Shape::Dense(DType::kBool, {2, 3, std::ssize(hoard)})));
    }
    steps.Take();
    WaitToBeKilled();
  });
  steps.Await(1);
  const Client client = daemon.Connect(kPatient);

  EXPECT_TRUE(AllRight(Ask(client, 0, 20)));
  EXPECT_EQ(client.LocalStats().fallbacks.exhausted, 20);
  const uint64_t held = client.Stats().memory.held_bytes;
  EXPECT_GT(held, kSmallPool / 2);
  if (!kThreadSanitizer) {
    EXPECT_THAT(RunProgram(JsonCliCommand(daemon, "clients")).out,
                testing::ContainsRegex("\"hoarder\"[^}]*\"held_bytes\":" + std::to_string(held)));
  }

  hoarder = {};
  EXPECT_TRUE(Eventually([&] { return AllRightAndShared(Ask(client, 0, 20)); }));
}

constexpr int64_t kTwoTo32 = int64_t{1} << 32;
constexpr std::array<int64_t, 8> kOverflowing = {2, kTwoTo32, kTwoTo32, kTwoTo32, 1, 8192, 1, 99};
constexpr std::array<int64_t, 8> kTooManyRows = {2, int64_t{1} << 40, 1, 1, 1, 8192, 1, 99};

TEST(Memory, DaemonRefusesAbsurdSizesBeforeAllocating) {
  TestDaemon daemon;
  const Client observer = daemon.Connect();
  const Stats before = observer.Stats();
  RawPeer peer(daemon.runtime_dir());  // The library would refuse them itself.
  peer.Attach();
  const auto ask = [&](const internal::Key& key) {
    internal::FrameWriter request(internal::FrameType::kIntern);
    internal::PutKey(request, key);
    peer.Send(request.Finish(1));
    return peer.ReceiveError();
  };

  EXPECT_THAT(ask({.words = kOverflowing}), HasSubstr("4294967296"));
  EXPECT_THAT(ask({internal::Kind::kTad, kTooManyRows, 0b10}), HasSubstr("1099511627776"));
  EXPECT_EQ(observer.Stats().memory, before.memory);
  EXPECT_EQ(observer.Stats().tads.peak_bytes, 0);
}

TEST(Memory, FallbackRefusesAbsurdSizesBeforeAllocating) {
  const TempDir no_daemon;
  const Client client = Client::Connect({.runtime_dir = no_daemon.path()});
  const int64_t peak = PeakResidentBytes(getpid());

  EXPECT_THAT(ErrorOf([&] { client.GetOrCreate(RawWords(kOverflowing)); }),
              IsError(ErrorCode::kInvalidArgument, "4294967296"));
  EXPECT_THAT(ErrorOf([&] { client.GetOrCreateTad(RawWords(kTooManyRows), {1}); }),
              IsError(ErrorCode::kInvalidArgument, "1099511627776"));
  EXPECT_EQ(client.LocalStats().fallbacks.total(), 0);
  EXPECT_LT(PeakResidentBytes(getpid()), peak + 32_MiB);
}

// The parameter is the mean size of a table.
using PrivateTables = testing::TestWithParam<uint64_t>;

// glibc gives each of these threads a heap, and keeps what is freed there for that thread.
TEST_P(PrivateTables, StayNearTheirLimitWhenThreadsTakeTurns) {
  if (kSanitized) GTEST_SKIP() << kNoResidentBytes;
  constexpr int kThreads = 8;
  constexpr uint64_t kLimit = 72_MiB;
  const ScopedVariable limit("SHAPECACHE_PRIVATE_LIMIT", std::to_string(kLimit));
  const uint64_t mean = GetParam();
  const TempDir no_daemon;
  const Client client = Client::Connect({.runtime_dir = no_daemon.path()});
  const int64_t before = ResidentBytes(getpid());
  std::mt19937_64 random(1);
  int64_t width = 1;
  std::vector<TadRef> held;
  std::barrier turn_ended(2);
  std::latch measured(1);
  std::vector<std::jthread> threads(kThreads);

  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      held.push_back(PackWithAnothersTable(client, ++width));
      for (uint64_t made = 0; made < 2 * kLimit; made += mean) {
        Table(client, mean / 2 + random() % mean, ++width);
      }
      turn_ended.arrive_and_wait();
      measured.wait();  // A thread that ends would pass its heap on to the next.
    });
    turn_ended.arrive_and_wait();
  }
  const int64_t growth = ResidentBytes(getpid()) - before;
  measured.count_down();

  EXPECT_GT(client.LocalStats().private_cache_bytes, kLimit / 2);
  EXPECT_LT(growth, kLimit * 3 / 2);
  for (const TadRef& pack : held) {
    const int64_t row_length = pack.shape().words()[1];
    for (int64_t row = 0; row < pack.count(); ++row) {
      ASSERT_EQ(pack.offsets()[row], row * row_length);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Memory, PrivateTables, testing::Values(256_KiB, 8_MiB),
                         testing::PrintToStringParamName());

TEST(Memory, ClientStaysFlatOverThousandsOfThreadsThatPassHandlesOn) {
  constexpr int kThreads = kSanitized ? 500 : 4000;
  // So few that the strict client would throw if each thread lost one.
  TestDaemon daemon({.flags = {"--max-handles=256"}});
  const Client client = daemon.Connect();
  Answers answers;
  const auto run_threads = [&](int count) {
    // Each drops the handles of the one before it.
    while (count-- > 0) std::jthread([&] { answers = Ask(client, 0, 20); }).join();
  };
  run_threads(50);
  const int64_t before = ResidentBytes(getpid());

  run_threads(kThreads);

  EXPECT_TRUE(AllRightAndShared(answers));
  EXPECT_EQ(client.LocalStats().handles, 20);
  EXPECT_GE(client.LocalStats().hits, 20 * kThreads);
  if (!kSanitized) {
    EXPECT_LE(ResidentBytes(getpid()), before + 128_KiB);
  }
}

}  // namespace
}  // namespace shapecache::test
