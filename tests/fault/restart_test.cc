// Daemons that die and come back, and pins, which outlast everything.
#include <array>
#include <thread>
#include <vector>

#include "tests/fault/fault_test.h"

namespace shapecache::test {
namespace {

void Restart(TestDaemon& daemon) {
  daemon.Kill();
  daemon.Start();
}

TEST(Restart, WorkerThatStartsFirstAttachesByItself) {
  TestDaemon daemon;
  daemon.Kill();
  const Client client = daemon.Connect(kPatient);
  const Answers early = Ask(client, 0, 10);
  EXPECT_FALSE(early[0].shared());

  daemon.Start();

  EXPECT_TRUE(Eventually([&] { return AllRightAndShared(Ask(client, 0, 10)); }));
  EXPECT_TRUE(AllRight(early));
}

TEST(Restart, HitsGoOnWithNoDaemonAndAMissReattachesQuietly) {
  for (const bool clean : {false, true}) {
    TestDaemon daemon;
    const Client client = daemon.Connect(kPatient);
    const Answers held = Ask(client, 0, 10);
    Ask(client, 10, 10);

    clean ? void(daemon.Stop()) : daemon.Kill();
    EXPECT_TRUE(AllRightAndShared(Ask(client, 0, 20)));
    EXPECT_FALSE(client.LocalStats().attached);
    daemon.Start();

    EXPECT_TRUE(AllRightAndShared(Ask(client, 20, 10)));
    EXPECT_TRUE(AllRightAndShared(held));
    EXPECT_EQ(client.LocalStats().attachments, 2);
    EXPECT_EQ(client.LocalStats().fallbacks.total(), 0);
  }
}

TEST(Restart, WorkerThatOnlyHitsReattachesToo) {
  TestDaemon daemon;
  const Client client = daemon.Connect();
  const Shape shape = NumberedShape(0);
  client.GetOrCreate(shape);
  Restart(daemon);
  const Client observer = daemon.Connect();

  EXPECT_TRUE(Eventually([&] {
    for (int hit = 0; hit < 5000; ++hit) client.GetOrCreate(shape);
    return observer.Exists(shape);
  }));
  EXPECT_EQ(client.LocalStats().attachments, 2);
}

TEST(Restart, ExistsDoesNotAnswerFromADeadDaemonsArena) {
  TestDaemon daemon;
  const Client client = daemon.Connect();
  const ShapeRef held = client.GetOrCreate(NumberedShape(0));
  Restart(daemon);

  EXPECT_FALSE(client.Exists(held));
}

// Hits and misses, with each answer held for a while.
void LookUpUntilStopped(const std::stop_token& stop, const Client& client) {
  std::array<Answer, 16> held;
  for (int64_t i = 0; !stop.stop_requested(); ++i) {
    Answer& answer = held[i % held.size()];
    ASSERT_TRUE(answer.right());
    answer = Answer(client, i % 2 == 0 ? i % 20 : i);
    ASSERT_TRUE(answer.right());
    if (i % 64 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

TEST(Restart, HundredKillsUnderLoadLeaveHandlesValidAndNothingBehind) {
  constexpr uint64_t kKills = kSanitized ? 20 : 100;
  TestDaemon daemon({.memory_limit = kSmallPool});
  const Steps attached;
  Process worker = Worker([&] {
    const int64_t other_arenas = MappedArenas(getpid());
    const Client client = daemon.Connect(kPatient);
    const int64_t descriptors = OpenDescriptors(getpid());
    Answers oldest = Ask(client, 0, 50);
    std::vector<std::jthread> threads(2);
    for (std::jthread& thread : threads) {
      thread = std::jthread(LookUpUntilStopped, std::cref(client));
    }
    for (uint64_t daemons = 1; daemons <= 1 + kKills; ++daemons) {
      ASSERT_TRUE(Eventually([&] { return client.LocalStats().attachments == daemons; }));
      attached.Take();
    }
    threads.clear();

    EXPECT_TRUE(AllRightAndShared(oldest));
    oldest.clear();
    EXPECT_EQ(MappedArenas(getpid()) - other_arenas, 1);
    EXPECT_EQ(OpenDescriptors(getpid()), descriptors);
  });

  for (uint64_t kill = 1; kill <= kKills; ++kill) {
    attached.Await(static_cast<int64_t>(kill));
    Restart(daemon);
  }

  EXPECT_EQ(worker.Wait(), 0);
}

// A shape and a pack, pinned. Pins last as long as their process, so these tests run in a child.
struct Pins {
  Pins(const Client& client, int64_t rows)
      : input(Shape::Dense(DType::kFloat32, {rows, 3})),
        shape(client.Pin(input)),
        pack(client.PinTad(input, {1})) {}

  void ExpectUnchanged(const Client& client) const {
    EXPECT_EQ(&client.Pin(input), &shape);
    EXPECT_EQ(&client.PinTad(input, {-1}), &pack);
    EXPECT_EQ(client.Pin(pack.shape()).words().data(), pack.shape().words().data());
    EXPECT_THAT(shape.words(), testing::ElementsAreArray(input.words()));
    EXPECT_THAT(pack.shape().words(), testing::ElementsAre(1, 3, 1, 8192, 1, 99));
    ASSERT_EQ(pack.count(), input.extents()[0]);
    for (int64_t i = 0; i < pack.count(); ++i) EXPECT_EQ(pack.offsets()[i], 3 * i);
  }

  const Shape input;
  const ShapeRef& shape;
  const TadRef& pack;
};

TEST(Pin, KeepsItsAddressAcrossFallbackRestartAndClients) {
  Process process = Worker([] {
    TestDaemon daemon({.memory_limit = kSmallPool});
    daemon.Kill();
    Client client = daemon.Connect(kPatient);
    const Pins without_daemon(client, 2);
    daemon.Start();
    client = daemon.Connect();
    const Pins with_daemon(client, 4);
    EXPECT_FALSE(without_daemon.pack.is_shared());
    EXPECT_TRUE(with_daemon.pack.is_shared());

    for (int round = 0; round < 2; ++round) {
      daemon.Churn(2 * kSmallPool);
      without_daemon.ExpectUnchanged(client);
      with_daemon.ExpectUnchanged(client);
      Restart(daemon);
      client = daemon.Connect();
    }
  });
  EXPECT_EQ(process.Wait(), 0);
}

TEST(Pin, KeepsItsAddressAcrossClearAndFork) {
  if (kThreadSanitizer) GTEST_SKIP() << kNoGrpc;
  Process process = Worker([] {
    TestDaemon daemon({.memory_limit = kSmallPool});
    const Client client = daemon.Connect();
    const Pins pins(client, 5);
    const auto clear_and_check = [&] {
      ClearPool(daemon);
      daemon.Churn(kSmallPool);
      pins.ExpectUnchanged(client);
    };

    clear_and_check();
    EXPECT_EQ(Worker(clear_and_check).Wait(), 0);
  });
  EXPECT_EQ(process.Wait(), 0);
}

TEST(Pin, RacingThreadsGetOneHandle) {
  Process process = Worker([] {
    const TestDaemon daemon;
    const Client client = daemon.Connect();
    std::array<std::vector<const ShapeRef*>, 3> pinned;
    std::vector<std::jthread> threads;
    threads.reserve(pinned.size());
    for (std::vector<const ShapeRef*>& own : pinned) {
      threads.emplace_back([&client, &own] {
        for (int i = 0; i < 500; ++i) own.push_back(&client.Pin(NumberedShape(i)));
      });
    }
    threads.clear();

    EXPECT_THAT(pinned, testing::Each(pinned[0]));
    EXPECT_EQ(client.LocalStats().handles, 500);
  });
  EXPECT_EQ(process.Wait(), 0);
}

TEST(Pin, MoreOfThemThanTheCapOnHandlesLeaveRoomForEveryHandle) {
  Process process = Worker([] {
    const int handles = kSanitized ? 1000 : 65'536;
    const TestDaemon daemon({.flags = {"--max-handles=" + std::to_string(handles)}});
    const Client client = daemon.Connect(kPatient);
    for (int i = 0; i < handles + 500; ++i) ASSERT_TRUE(client.Pin(NumberedShape(i)).is_shared());

    std::vector<ShapeRef> held(handles);
    for (ShapeRef& shape : held) shape = client.GetOrCreate(NumberedShape(0));
    EXPECT_TRUE(std::ranges::all_of(held, &ShapeRef::is_shared));
    EXPECT_FALSE(Answer(client, 0).shared());
    EXPECT_TRUE(client.Pin(Shape::Scalar(DType::kBool)).is_shared());
  });
  EXPECT_EQ(process.Wait(), 0);
}

}  // namespace
}  // namespace shapecache::test
