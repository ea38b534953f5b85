// How packs share offset tables, in the pool and in private copies alike.
#include <algorithm>
#include <atomic>
#include <barrier>
#include <limits>
#include <map>
#include <random>
#include <thread>
#include <vector>

#include <gmock/gmock.h>

#include "client/lib/rebuild_detector.h"
#include "tests/support/test_daemon.h"

namespace shapecache::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

Client PrivateClient(const std::string& limit = "") {
  const ScopedVariable mode("SHAPECACHE_NO_DAEMON", "1");
  const ScopedVariable budget("SHAPECACHE_PRIVATE_LIMIT", limit);
  return Client::Connect();
}

TadRef Rows(const Client& client, int64_t count, int64_t length = 16) {
  return client.GetOrCreateTad(Shape::Dense(DType::kFloat32, {count, length}), {1});
}

bool HasRows(const TadRef& pack, int64_t count, int64_t length = 16) {
  int64_t row = 0;
  return pack.count() == count &&
         std::ranges::all_of(pack.offsets(), [&](int64_t at) { return at == row++ * length; });
}

// The parameter says whether there is a pool.
class Tables : public testing::TestWithParam<bool> {
 protected:
  // Of the tables in the pool, or of the whole private cache.
  uint64_t Bytes() {
    return GetParam() ? client.Stats().tads.bytes : client.LocalStats().private_cache_bytes;
  }

  TestDaemon daemon;
  Client client = GetParam() ? daemon.Connect() : PrivateClient();
};

TEST_P(Tables, RisingLengthsTakeUnderFourTimesTheLargest) {
  std::vector<TadRef> packs;  // Held, so that no two tables have one address.
  std::map<const int64_t*, int64_t> used;
  for (int64_t n = 1; n <= 2048; ++n) {
    packs.push_back(client.GetOrCreateTad(Shape::Dense(DType::kFloat32, {1, 12, n, 64}), {-1}));
    ASSERT_TRUE(HasRows(packs.back(), 12 * n, 64)) << n;
    used[packs.back().offsets().data()] = 12 * n;
    int64_t offsets = 0;
    for (const auto& [table, count] : used) offsets += count;
    ASSERT_LT(offsets, 4 * 12 * n) << n;
  }

  constexpr uint64_t kBytesOfPacks = 2048 * 512;
  EXPECT_EQ(used.size(), 12);
  EXPECT_LE(Bytes(), 4 * 8 * 12 * 2048 + (GetParam() ? 0 : kBytesOfPacks));
}

TEST_P(Tables, HeadroomIsWholeRowsOfSeveralOuterAxes) {
  const auto pack_of = [&](int64_t n) {
    return client.GetOrCreateTad(Shape::Dense(DType::kFloat32, {n, 5, 3}), {1});
  };
  const TadRef first = pack_of(2);
  const TadRef grown = pack_of(3);
  const TadRef last = pack_of(4);

  EXPECT_NE(grown.offsets().data(), first.offsets().data());
  EXPECT_EQ(last.offsets().data(), grown.offsets().data());
  EXPECT_THAT(last.offsets(), ElementsAre(0, 1, 2, 15, 16, 17, 30, 31, 32, 45, 46, 47));
}

TEST_P(Tables, HeadroomStopsShortOfOverflow) {
  constexpr int64_t kStride = std::numeric_limits<int64_t>::max() / 4;
  for (const int64_t stride : {kStride, -kStride}) {
    const auto pack_of = [&](int64_t n) {
      return client.GetOrCreateTad(Shape::Strided(DType::kInt8, {n, 2}, {stride, 1}), {1});
    };
    pack_of(4);
    const TadRef grown = pack_of(5);

    EXPECT_THAT(grown.offsets(), ElementsAre(0, stride, 2 * stride, 3 * stride, 4 * stride));
  }
}

TEST_P(Tables, ShorterPackUsesAPrefixUnlessItIsTiny) {
  const TadRef longest = Rows(client, 1000);
  const TadRef shorter = Rows(client, 300);
  const TadRef tiny = Rows(client, 100);

  EXPECT_EQ(shorter.offsets().data(), longest.offsets().data());
  EXPECT_NE(tiny.offsets().data(), longest.offsets().data());
  EXPECT_TRUE(HasRows(shorter, 300));
}

TEST_P(Tables, RacingThreadsGetOneTable) {
  constexpr int64_t kCount = 4'000'000;
  std::vector<TadRef> packs(16);
  std::barrier start(std::ssize(packs));
  {
    std::vector<std::jthread> threads;
    threads.reserve(packs.size());
    for (TadRef& pack : packs) {
      threads.emplace_back([&] {
        start.arrive_and_wait();
        pack = Rows(client, kCount);
        EXPECT_EQ(pack.offsets().back(), 16 * (kCount - 1));
      });
    }
  }

  for (const TadRef& pack : packs) EXPECT_EQ(pack.offsets().data(), packs[0].offsets().data());
}

INSTANTIATE_TEST_SUITE_P(InThePool, Tables, testing::Bool());

TEST(PrivateLimit, HoldsForThreadsThatShareAndEvictTables) {
  const Client client = PrivateClient("1MiB");
  std::atomic<uint64_t> most = 0;
  std::vector<std::jthread> threads;
  for (const unsigned seed : {1, 2, 3, 4}) {
    threads.emplace_back([&, seed] {
      std::mt19937 random(seed);
      const TadRef held = Rows(client, 9000);
      for (int i = 0; i < 1000; ++i) {
        const auto count = static_cast<int64_t>(1 + random() % (2U << random() % 15));
        const auto length = static_cast<int64_t>(14 + random() % 5);
        ASSERT_TRUE(HasRows(Rows(client, count, length), count, length));
        const uint64_t bytes = client.LocalStats().private_cache_bytes;
        ASSERT_LE(bytes, 1_MiB);
        if (bytes > most) most = bytes;
      }
      EXPECT_TRUE(HasRows(held, 9000));
    });
  }
  threads.clear();

  EXPECT_GT(most, 768_KiB);
}

TEST(PrivateLimit, HeadroomNeverKeepsATableOutOfTheCache) {
  const Client client = PrivateClient("900KiB");  // 800 KiB of it are for large tables.
  Rows(client, 100'000);
  const TadRef first = Rows(client, 102'000);
  const TadRef again = Rows(client, 102'000);

  EXPECT_EQ(again.offsets().data(), first.offsets().data());
}

TEST(PrivateLimit, HeadroomOfAllTablesIsAtMostAnEighthOfIt) {
  const Client client = PrivateClient("8MiB");
  for (int64_t length = 2; length < 10; ++length) {
    Rows(client, 32'000, length);
    Rows(client, 32'001, length);
  }

  EXPECT_LE(client.LocalStats().private_cache_bytes, 16 * 8 * 32'000 + 1_MiB);
}

TEST(PrivateLimit, HeadroomThatMakesATableLargeIsWithinTheBudgetToo) {
  constexpr int64_t kCount = 8000;  // Just under 64 KiB of offsets.
  constexpr int64_t kFamilies = 500;
  const Client client = PrivateClient();
  for (int64_t length = 2; length < 2 + kFamilies; ++length) {
    Rows(client, kCount, length);
    Rows(client, kCount + 1, length);
  }

  // Small tables have 8 MiB. The rest are those that doubled, so half of each is headroom.
  constexpr uint64_t kLargeHeadroom = 8_MiB;
  EXPECT_LE(client.LocalStats().private_cache_bytes, 8_MiB + 2 * kLargeHeadroom + 1_MiB);
}

TEST(PrivateLimit, HeadroomOfLargeTablesLeavesSomeForSmallOnes) {
  const Client client = PrivateClient();
  for (int64_t length = 100; length < 128; ++length) {
    Rows(client, 100'000, length);
    Rows(client, 100'001, length);
  }

  Rows(client, 1000);
  const TadRef grown = Rows(client, 1001);
  const TadRef last = Rows(client, 2000);
  EXPECT_EQ(last.offsets().data(), grown.offsets().data());
}

TEST(PrivateLimit, IsNotNamedForLengthsThatRiseByAPowerOfTwo) {
  const Client client = PrivateClient("0");
  testing::internal::CaptureStderr();
  for (int64_t count = 1 << 19; count < 1 << 20; count += 4096) Rows(client, count);

  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

// What is printed while a job cycles through `in_use` tables, with a one-off table in each round.
std::string WarningsOfACycle(int64_t in_use, int64_t count) {
  const Client client = PrivateClient("4MiB");
  testing::internal::CaptureStderr();
  for (int64_t i = 0; 8 * count * i < int64_t{1} << 30; ++i) {
    Rows(client, count, 2 + i % in_use);
    if (i % in_use == 0) Rows(client, 10'000, 1'000'000 + i);
  }
  return testing::internal::GetCapturedStderr();
}

TEST(PrivateLimit, ThatTheTablesInUseExceedIsNamedOnce) {
  const auto one_warning =
      testing::MatchesRegex("[^\n]*raise SHAPECACHE_PRIVATE_LIMIT .4 MiB[^\n]*\n");

  EXPECT_EQ(WarningsOfACycle(3, 140'000), "");  // They fit.
  EXPECT_THAT(WarningsOfACycle(4, 140'000), one_warning);
  EXPECT_THAT(WarningsOfACycle(500, 10'000), one_warning);
  EXPECT_EQ(WarningsOfACycle(1000, 140'000), "");  // No cache helps with tables that are used once.
}

TEST(RebuildDetector, NoticesTwoTablesWhoseHashesShareASlot) {
  internal::RebuildDetector detector;
  int reports = 0;

  for (uint64_t i = 0; i < 1000; ++i) {
    reports += detector.RecordBuild((1 + i % 2) << 32, 1 << 20) ? 1 : 0;
  }

  EXPECT_EQ(reports, 1);
}

TEST(PrivateCopies, ChildBuildsATableThatAThreadOfItsParentWasFilling) {
  const Client client = PrivateClient("0");  // So that each request fills the table again.
  constexpr int64_t kCount = 1'000'000;
  const std::jthread filler([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) Rows(client, kCount);
  });

  for (int i = 0; i < 10; ++i) {
    EXPECT_EQ(Process::Fork([&] { return HasRows(Rows(client, kCount), kCount) ? 0 : 1; }).Wait(),
              0);
  }
}

TEST(PrivateLimit, OfZeroKeepsNothing) {
  const Client client = PrivateClient("0");

  EXPECT_TRUE(HasRows(Rows(client, 10), 10));
  EXPECT_EQ(client.LocalStats().private_cache_bytes, 0);
}

TEST(PrivateLimit, ThatIsNoSizeIsNamedAndIgnored) {
  testing::internal::CaptureStderr();
  const Client client = PrivateClient("lots\x1b");

  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              AllOf(HasSubstr("SHAPECACHE_PRIVATE_LIMIT"), HasSubstr("lots\\x1b"),
                    HasSubstr("using 72 MiB")));
  Rows(client, 1'000'000);
  EXPECT_GT(client.LocalStats().private_cache_bytes, 8'000'000);
}

}  // namespace
}  // namespace shapecache::test
