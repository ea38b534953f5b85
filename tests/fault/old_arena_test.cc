// What a worker keeps of the pools of daemons that have ended.
#include <fcntl.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <thread>
#include <vector>

#include "tests/fault/fault_test.h"

namespace shapecache::test {
namespace {

const DaemonOptions kRoomyDaemon{.memory_limit = 64_MiB, .metrics_listen = "127.0.0.1:0"};

bool IsRight(const TadRef& table) {
  const int64_t width = table.shape().words()[1];
  int64_t expected = 0;
  return std::ranges::all_of(table.offsets(), [&](int64_t offset) {
    return offset == std::exchange(expected, expected + width);
  });
}

void RestartAndFollow(TestDaemon& daemon, const Client& client) {
  daemon.Kill();
  daemon.Start();
  static_cast<void>(client.Stats());
}

class OldArena : public testing::Test {
 protected:
  [[nodiscard]] int64_t OldArenasMapped() const { return MappedArenas(getpid()) - others_ - 1; }
  [[nodiscard]] uint64_t OldBytes() const { return client.LocalStats().old_arena_bytes; }

  const int64_t others_ = MappedArenas(getpid());
  TestDaemon daemon{kRoomyDaemon};
  const Client client = daemon.Connect(kPatient);
};

TEST_F(OldArena, OneHandleFromEachOfTwentyDaemonsCostsLittleMemoryAndNoDescriptor) {
  constexpr int kDaemons = 20;
  Answers held;
  const int64_t descriptors = OpenDescriptors(getpid());
  const int64_t resident = ResidentBytes(getpid());
  for (int i = 0; i < kDaemons; ++i) {
    ASSERT_TRUE(IsRight(Table(client, 4_MiB, 3)));
    held.emplace_back(client, i);
    RestartAndFollow(daemon, client);
  }

  EXPECT_TRUE(AllRightAndShared(held));
  EXPECT_EQ(OldArenasMapped(), 0);
  EXPECT_EQ(OpenDescriptors(getpid()), descriptors);
  EXPECT_GE(OldBytes(), kDaemons * getpagesize());
  EXPECT_LE(OldBytes(), kDaemons * 3 * getpagesize());
  EXPECT_EQ(Scrape(daemon).at("shapecache_old_arena_bytes"), OldBytes());
  if (!kSanitized) {
    EXPECT_LT(ResidentBytes(getpid()) - resident, kDaemons * 128_KiB);
  }

  std::jthread([&] { held.clear(); }).join();
  EXPECT_EQ(Scrape(daemon).at("shapecache_old_arena_bytes"), 0);
  EXPECT_EQ(OldBytes(), 0);
}

TEST_F(OldArena, StaysSharedWhileMuchOfItIsHeldAndShrinksWithEachRelease) {
  TadRef large = Table(client, 8_MiB, 3);
  TadRef medium = Table(client, 512_KiB, 5);
  const Answer small(client, 0);
  RestartAndFollow(daemon, client);

  EXPECT_EQ(OldArenasMapped(), 1);
  EXPECT_THAT(OldBytes(), testing::AllOf(testing::Gt(8_MiB), testing::Lt(14_MiB)));
  EXPECT_TRUE(IsRight(large));

  large = {};
  EXPECT_EQ(OldArenasMapped(), 0);
  EXPECT_NEAR(OldBytes(), 512_KiB, 4 * getpagesize());
  EXPECT_TRUE(IsRight(medium));

  medium = {};
  EXPECT_LE(OldBytes(), 2 * getpagesize());
  EXPECT_TRUE(small.right());
}

TEST_F(OldArena, ThatSeveralClientsKeepWholeIsCountedOnce) {
  const Client second = daemon.Connect();
  const std::array held = {Table(client, 8_MiB, 3), Table(second, 8_MiB, 3)};
  RestartAndFollow(daemon, client);
  static_cast<void>(second.Stats());

  EXPECT_GT(OldBytes(), 8_MiB);
  EXPECT_NEAR(Scrape(daemon).at("shapecache_old_arena_bytes"), OldBytes(), 1_MiB);
}

TEST_F(OldArena, KeepsOnlyThePrefixOfATableThatItsPacksUse) {
  Table(client, 2_MiB, 3);
  const std::array held = {Table(client, 600_KiB, 3), Table(client, 700_KiB, 3)};
  ASSERT_EQ(held[0].offsets().data(), held[1].offsets().data());
  RestartAndFollow(daemon, client);

  EXPECT_NEAR(OldBytes(), 700_KiB, 4 * getpagesize());
  EXPECT_TRUE(IsRight(held[0]) && IsRight(held[1]));
}

TEST_F(OldArena, WithThousandsOfHandlesShrinksSoonAfterMostAreReleased) {
  Answers held = Ask(client, 0, kSanitized ? 8000 : 20'000);
  RestartAndFollow(daemon, client);
  ASSERT_EQ(OldArenasMapped(), 1);

  held.resize(10);

  EXPECT_TRUE(Eventually([&] { return OldBytes() < 64_KiB; }));
  EXPECT_EQ(OldArenasMapped(), 0);
  EXPECT_TRUE(AllRightAndShared(held));
}

TEST_F(OldArena, IsReplacedUnderThreadsThatReadAndLookUp) {
  for (int round = 0; round < 10; ++round) {
    const Answers held = Ask(client, 0, 100);
    std::atomic<int> started = 0;
    std::vector<std::jthread> threads(3);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&](const std::stop_token& stop) {
        for (++started; !stop.stop_requested();) {
          ASSERT_TRUE(AllRight(held));
          ASSERT_TRUE(AllRight(Ask(client, 100, 20)));
        }
      });
    }
    ASSERT_TRUE(Eventually([&] { return started == 3; }));
    RestartAndFollow(daemon, client);
    ASSERT_TRUE(Eventually([&] { return OldBytes() > 0 && OldArenasMapped() == 0; }));
  }
}

TEST_F(OldArena, CopyIsReadOnlyAndIsInheritedByChildren) {
  Answers held = Ask(client, 0, 10);
  RestartAndFollow(daemon, client);
  ASSERT_EQ(OldArenasMapped(), 0);

  Process child = Worker([&] {
    EXPECT_TRUE(AllRightAndShared(held));
    EXPECT_EQ(client.LocalStats().hits, 0);
    EXPECT_EQ(Worker([&] { EXPECT_TRUE(AllRightAndShared(held)); }).Wait(), 0);
    held.clear();
    EXPECT_EQ(OldBytes(), 0);
  });
  EXPECT_EQ(child.Wait(), 0);
  EXPECT_TRUE(AllRightAndShared(held));

  const internal::UniqueFd zeros(open("/dev/zero", O_RDONLY | O_CLOEXEC));
  EXPECT_EQ(read(zeros.get(), const_cast<void*>(held[0].address()), 1), -1);
  EXPECT_EQ(errno, EFAULT);
}

TEST_F(OldArena, GoesForAWorkerThatOnlyAsksForItsPins) {
  Process process = Worker([&] {
    const Shape shape = NumberedShape(1);
    const ShapeRef& pin = client.Pin(shape);
    const Client second = daemon.Connect(kPatient);
    raise(SIGSTOP);
    EXPECT_TRUE(Eventually([&] {
      for (int i = 0; i < 5000; ++i) {
        EXPECT_EQ(&client.Pin(shape), &second.Pin(shape));
      }
      // One arena is the new pool again, for the second client.
      return OldBytes() > 0 && second.LocalStats().attachments == 2 && OldArenasMapped() == 1;
    }));
    EXPECT_THAT(pin.words(), testing::ElementsAreArray(shape.words()));
  });
  AwaitStop(process);
  RestartAndFollow(daemon, client);
  process.Resume();
  EXPECT_EQ(process.Wait(), 0);
}

TEST_F(OldArena, GoesAfterAForkThatCouldMakeNoLease) {
  const Answers held = Ask(client, 0, 10);
  {
    const DescriptorShortage shortage(getpid());
    EXPECT_EQ(Process::Fork([&] { return AllRight(held) ? 0 : 1; }).Wait(), 0);
  }
  RestartAndFollow(daemon, client);

  EXPECT_EQ(OldArenasMapped(), 0);
  EXPECT_TRUE(AllRight(held));
}

TEST(OldArenaOfALargePool, CountsItsRootsAndIsCopiedOnlyUpToABound) {
  TestDaemon daemon({.memory_limit = 16'384_MiB});
  const Client client = daemon.Connect();
  TadRef large = Table(client, 18_MiB, 3);
  const TadRef medium = Table(client, 2_MiB, 5);
  RestartAndFollow(daemon, client);

  EXPECT_NEAR(client.LocalStats().old_arena_bytes, 168_MiB + 20_MiB, 4_MiB);
  large = {};
  EXPECT_NEAR(client.LocalStats().old_arena_bytes, 2_MiB, 64_KiB);
  EXPECT_TRUE(IsRight(medium));
}

TEST_F(OldArena, ThatOnlyAPinOfAClosedClientKeepsGoesToo) {
  Process process = Worker([&] {
    const Shape shape = NumberedShape(1);
    std::optional<Client> closed = daemon.Connect();
    const ShapeRef& pin = closed->Pin(shape);
    closed.reset();
    const Client other = daemon.Connect();
    daemon.process().Signal(SIGKILL);

    // This process still has the pool twice: for `other`, and for the client that it inherited.
    EXPECT_TRUE(Eventually([&] { return !other.LocalStats().attached && OldArenasMapped() == 1; }));
    EXPECT_THAT(pin.words(), testing::ElementsAreArray(shape.words()));
  });
  EXPECT_EQ(process.Wait(), 0);
}

}  // namespace
}  // namespace shapecache::test
