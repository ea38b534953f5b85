// Misses that do not wait for the daemon.
#include <algorithm>
#include <csignal>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "core/wire/handshake.h"
#include "core/wire/miss_queue.h"
#include "tests/fault/fault_test.h"
#include "tests/support/raw_peer.h"

namespace shapecache::test {
namespace {

const ClientOptions kAsync{.deadline = kPatient.deadline, .async_misses = true};

Shape Rows(int64_t count) { return Shape::Dense(DType::kFloat32, {count, 2}); }

bool StopsWaiting(const Client& client) {
  int64_t next = 0;
  return Eventually([&] {
    client.GetOrCreate(NumberedShape(++next));
    return client.LocalStats().async_copies > 0;
  });
}

// Attaches, and returns the queue's descriptor.
int OpenMissQueue(RawPeer& peer) {
  peer.Attach();
  peer.Send(internal::FrameWriter(internal::FrameType::kMissQueue).Finish(1));
  EXPECT_EQ(peer.Receive()->header.type, internal::FrameType::kMissQueue);
  return peer.descriptors().back().get();
}

class AsyncMisses : public testing::Test {
 protected:
  [[nodiscard]] bool PoolGets(uint64_t shapes) const {
    return Eventually([&] { return observer.Stats().shapes.entries == shapes; });
  }

  // Runs a worker from its first request to its end while the daemon is stopped.
  void RunBesideStoppedDaemon(const ClientOptions& options,
                              const std::function<void(const Client&)>& body) {
    Process worker = Worker([&] {
      const Client client = daemon.Connect(options);
      raise(SIGSTOP);
      body(client);
    });
    AwaitStop(worker);
    daemon.process().Pause();
    worker.Resume();
    EXPECT_EQ(worker.Wait(), 0);
    daemon.process().Resume();
  }

  TestDaemon daemon{kWithMetrics};
  const Client observer = daemon.Connect();
};

TEST_F(AsyncMisses, AreAnsweredWhileTheDaemonIsStoppedAndAreSharedLater) {
  const Client client = daemon.Connect(kAsync);
  daemon.process().Pause();

  testing::internal::CaptureStderr();
  const Answers first = Ask(client, 0, 90);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_TRUE(AllRight(first));
  EXPECT_TRUE(std::ranges::none_of(first, &Answer::shared));
  EXPECT_EQ(client.LocalStats().async_copies, 90);
  EXPECT_EQ(client.LocalStats().misses, 90);

  daemon.process().Resume();
  EXPECT_TRUE(Eventually([&] { return AllRightAndShared(Ask(client, 0, 90)); }));
  EXPECT_TRUE(AllRight(first));
  EXPECT_EQ(client.LocalStats().fallbacks.total(), 0);
  const std::map<std::string, double> metrics = Scrape(daemon);
  for (const std::string reason : {"unavailable", "timeout", "exhausted", "handles"}) {
    EXPECT_EQ(metrics.at("shapecache_fallbacks_total{reason=\"" + reason + "\"}"), 0);
  }
}

TEST_F(AsyncMisses, ReachTheDaemonWithNoFurtherCall) {
  const Client client = daemon.Connect(kAsync);
  // Some of these find the daemon reading, some lingering, and some asleep.
  for (int64_t count = 1; count <= 300; ++count) {
    client.GetOrCreate(NumberedShape(count));
    if (count % 3 == 0) {
      ASSERT_TRUE(PoolGets(count));
    }
  }
  EXPECT_EQ(observer.Stats().memory.held_bytes, 0);
}

TEST_F(AsyncMisses, OfAWorkerThatHasEndedStillArrive) {
  RunBesideStoppedDaemon(kAsync, [](const Client& client) {
    for (int i = 0; i < 5000; ++i) client.GetOrCreate(NumberedShape(i));
  });

  EXPECT_TRUE(PoolGets(5000));
}

TEST_F(AsyncMisses, OfAWorkerThatHasEndedWithAReplyDueStillArrive) {
  const ClientOptions options{.deadline = std::chrono::seconds(1), .async_misses = true};
  RunBesideStoppedDaemon(options, [](const Client& client) {
    EXPECT_FALSE(client.GetOrCreateTad(Rows(100'000), {1}).is_shared());
    for (int i = 0; i < 100; ++i) client.GetOrCreate(NumberedShape(i));
  });

  EXPECT_TRUE(PoolGets(100 + 1)) << "the pack has a shape too";
}

TEST_F(AsyncMisses, WorkAgainInAChildWhoseFirstRequestsTimedOut) {
  const Client client =
      daemon.Connect({.deadline = std::chrono::milliseconds(300), .async_misses = true});
  ASSERT_TRUE(Eventually([&] { return Answer(client, 0).shared(); }));
  daemon.process().Pause();
  Process child = Worker([&] {
    client.GetOrCreateTad(Rows(100'000), {1});
    client.GetOrCreate(NumberedShape(0));
    daemon.process().Resume();
    EXPECT_TRUE(StopsWaiting(client));
  });

  EXPECT_EQ(child.Wait(), 0);
}

TEST_F(AsyncMisses, WorkAgainInAChildThatHadNoDescriptorForItsQueue) {
  const Client client = daemon.Connect(kAsync);
  Process child = Worker([&] {
    {
      const DescriptorShortage shortage(getpid());
      EXPECT_TRUE(client.GetOrCreate(NumberedShape(0)).is_shared());
    }
    EXPECT_TRUE(StopsWaiting(client));
    EXPECT_TRUE(Eventually([&] { return Answer(client, 0).shared(); }));
  });

  EXPECT_EQ(child.Wait(), 0);
}

TEST_F(AsyncMisses, OfManyWorkersThatHaveEndedLeaveABoundedBacklog) {
  constexpr int kWorkers = 40;
  constexpr int kKeys = 10'000;
  std::vector<Client> clients;
  while (clients.size() < kWorkers) clients.push_back(daemon.Connect(kAsync));
  daemon.process().Pause();
  for (int i = 0; i < kWorkers * kKeys; ++i) clients[i / kKeys].GetOrCreate(NumberedShape(i));
  clients.clear();
  daemon.process().Resume();

  const std::string maps = "/proc/" + std::to_string(daemon.process().pid()) + "/maps";
  ASSERT_TRUE(Eventually([&] { return ReadFile(maps).find("-misses") == std::string::npos; }));
  EXPECT_GE(observer.Stats().shapes.entries, 16 * kKeys);
  EXPECT_LT(observer.Stats().shapes.entries, 30 * kKeys);
}

// A wake frame would wait behind the slow request, so this peer sends none.
TEST_F(AsyncMisses, ArriveWhileASlowRequestIsServed) {
  RawPeer peer(daemon.runtime_dir());
  internal::MissQueueWriter queue(OpenMissQueue(peer));
  const Shape shape = NumberedShape(0);
  queue.Push(internal::ShapeKey(shape), 1);

  peer.Send(internal::FrameWriter(internal::FrameType::kStats).Finish(2));

  EXPECT_TRUE(PoolGets(1));
}

TEST_F(AsyncMisses, InABatchThatOverflowsTheQueueAllArrive) {
  std::vector<Shape> shapes;
  while (shapes.size() < 100'000) shapes.push_back(NumberedShape(std::ssize(shapes)));

  daemon.Connect(kAsync).GetOrCreateBatch(std::vector<RawWords>(shapes.begin(), shapes.end()));

  EXPECT_TRUE(PoolGets(shapes.size()));
}

TEST(AsyncMissesInAHeldPool, BecomeFallbacksUntilThereIsRoom) {
  const TestDaemon daemon(kSmallDaemon);
  const Client holder = daemon.Connect(kPatient);
  std::vector<ShapeRef> held;
  while (held.emplace_back(holder.GetOrCreate(NumberedShape(std::ssize(held)))).is_shared()) {
  }
  const Client client = daemon.Connect(kAsync);

  ASSERT_TRUE(Eventually([&] {
    EXPECT_TRUE(Answer(client, 0).right());
    return client.LocalStats().fallbacks.exhausted > 0;
  }));
  const uint64_t copies = client.LocalStats().async_copies;
  Ask(client, 0, 50);
  EXPECT_EQ(client.LocalStats().async_copies, copies);

  held.clear();
  int64_t next = 0;
  EXPECT_TRUE(Eventually([&] {
    client.GetOrCreate(Rows(++next));
    return client.LocalStats().async_copies > copies;
  }));
}

TEST_F(AsyncMisses, OfOneKeyAreSentOnce) {
  const Client client = daemon.Connect(kAsync);
  daemon.process().Pause();
  for (int i = 0; i < 50'000; ++i) client.GetOrCreate(NumberedShape(0));
  client.GetOrCreate(NumberedShape(1));
  daemon.process().Resume();

  ASSERT_TRUE(PoolGets(2));
  EXPECT_EQ(observer.Stats().shapes.hits, 0);
}

TEST_F(AsyncMisses, PastTheQueuesRoomAreSentWhenTheyNextMiss) {
  constexpr int kKeys = 20'000;
  const Client client = daemon.Connect(kAsync);
  const auto count_shared = [&] {
    int shared = 0;
    for (int i = 0; i < kKeys; ++i) shared += client.GetOrCreate(NumberedShape(i)).is_shared();
    return shared;
  };
  daemon.process().Pause();
  EXPECT_EQ(count_shared(), 0);
  daemon.process().Resume();

  EXPECT_TRUE(PoolGets(internal::MissQueueLayout::kWords / 11));
  EXPECT_TRUE(Eventually([&] { return count_shared() == kKeys; }));
}

TEST_F(AsyncMisses, AreNotForLargeTablesPinsOrStrictClients) {
  const Client client = daemon.Connect(kAsync);

  EXPECT_FALSE(client.GetOrCreateTad(Rows(4096), {1}).is_shared());
  EXPECT_TRUE(client.GetOrCreateTad(Rows(4097), {1}).is_shared());
  EXPECT_TRUE(client.Pin(Rows(77'001)).is_shared());
  EXPECT_TRUE(daemon.Connect({.deadline = kAsync.deadline, .strict = true, .async_misses = true})
                  .GetOrCreate(Rows(5))
                  .is_shared());
}

TEST_F(AsyncMisses, ServeABatchToo) {
  const Client client = daemon.Connect(kAsync);
  const Shape small = Rows(10);
  const Shape large = Rows(100'000);
  const std::vector<int64_t> last = {1};
  const std::vector<TadRequest> requests = {{small, last}, {large, last}};

  const std::vector<TadRef> packs = client.GetOrCreateTadBatch(requests);

  EXPECT_FALSE(packs[0].is_shared());
  EXPECT_EQ(packs[0].offsets().back(), 18);
  EXPECT_TRUE(packs[1].is_shared());
  EXPECT_TRUE(Eventually([&] { return observer.Exists(small, {1}); }));
}

TEST_F(AsyncMisses, CanBeTurnedOnByAVariable) {
  const ScopedVariable variable("SHAPECACHE_ASYNC_MISSES", "1");

  EXPECT_FALSE(daemon.Connect(kPatient).GetOrCreate(NumberedShape(0)).is_shared());
  EXPECT_TRUE(PoolGets(1));
}

TEST_F(AsyncMisses, OfParentAndChildrenAndThreadsAllArrive) {
  const Client client = daemon.Connect(kAsync);
  const auto ask = [&](int first) {
    for (int i = first; i < first + 1000; ++i) client.GetOrCreate(NumberedShape(i));
  };
  const auto ask_in_two_threads = [&](int first) {
    const std::jthread other(ask, first);
    ask(first + 1000);
  };
  ask(0);
  Process first = Worker([&] { ask_in_two_threads(1000); });
  Process second = Worker([&] { ask_in_two_threads(3000); });
  ask_in_two_threads(5000);

  EXPECT_EQ(first.Wait(), 0);
  EXPECT_EQ(second.Wait(), 0);
  EXPECT_TRUE(PoolGets(7000));
}

TEST_F(AsyncMisses, FollowARestart) {
  const Client client = daemon.Connect(kAsync);
  daemon.process().Pause();
  Ask(client, 0, 10);  // The daemon is woken, so later keys send it nothing.
  daemon.Kill();
  daemon.Start();

  EXPECT_TRUE(Eventually([&] { return AllRightAndShared(Ask(client, 0, 20)); }));
  const uint64_t before = client.LocalStats().async_copies;
  Ask(client, 20, 10);
  EXPECT_EQ(client.LocalStats().async_copies, before + 10);
}

TEST_F(AsyncMisses, BecomeFallbacksOnceTheDaemonHangsPastTheDeadline) {
  const Client client =
      daemon.Connect({.deadline = std::chrono::milliseconds(500), .async_misses = true});
  ASSERT_TRUE(Eventually([&] { return Answer(client, 0).shared(); }));
  daemon.process().Pause();

  EXPECT_TRUE(Eventually([&] {
    EXPECT_TRUE(Answer(client, 1).right());
    return client.LocalStats().fallbacks.timeout > 0;
  }));

  daemon.process().Resume();
  EXPECT_TRUE(Eventually([&] { return Answer(client, 1).shared(); }));
}

TEST_F(AsyncMisses, FromAPeerThatScribblesOnItsQueueHarmNobody) {
  RawPeer peer(daemon.runtime_dir());
  const auto memory = internal::Mapping::Shared(
      OpenMissQueue(peer), sizeof(internal::MissQueueLayout), internal::Access::kReadWrite);
  auto& queue = *reinterpret_cast<internal::MissQueueLayout*>(memory.data());
  std::mt19937_64 random(1);

  for (int round = 0; round < 5; ++round) {
    for (auto& word : queue.words) word = static_cast<int64_t>(random() >> random() % 64);
    const uint64_t tail = queue.head + random() % 500'000;
    queue.tail = tail;
    peer.Send(internal::FrameWriter(internal::FrameType::kWake).Finish(1));
    ASSERT_TRUE(Eventually([&] { return queue.head == tail; }));
  }

  EXPECT_EQ(observer.Stats().shapes.entries, 0);
  EXPECT_TRUE(AllRightAndShared(Ask(observer, 0, 20)));
}

}  // namespace
}  // namespace shapecache::test
