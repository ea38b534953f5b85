// Workers that die, pause, exit or run out of descriptors.
#include <sched.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <random>
#include <thread>
#include <vector>

#include "core/wire/messages.h"
#include "tests/fault/fault_test.h"
#include "tests/support/raw_peer.h"

namespace shapecache::test {
namespace {

constexpr int kProtocolSteps = 7;

// Attaches and asks for a pack by hand, and dies after `steps` steps.
void DieAfter(int steps, const TestDaemon& daemon) {
  const auto step = [&] {
    if (--steps == 0) raise(SIGKILL);
  };
  RawPeer peer(daemon.runtime_dir());
  step();
  const auto send_in_halves = [&](std::span<const std::byte> bytes, std::span<const int> files) {
    peer.Send(bytes.first(bytes.size() / 2), files);
    step();
    peer.Send(bytes.subspan(bytes.size() / 2));
    step();
    peer.Receive();
    step();
  };
  send_in_halves(HelloFrame().Finish(0), std::array{LeaseFile().get()});
  internal::FrameWriter request(internal::FrameType::kIntern);
  const Shape rows = Shape::Dense(DType::kFloat32, {100'000, 2 + steps});
  internal::PutKey(request, internal::TadKey(rows, {1}, false));
  send_in_halves(request.Finish(1), {});
}

// Whatever its workers do, the daemon ends up as it began.
class KilledWorkers : public testing::Test {
 protected:
  void SetUp() override { descriptors_ = OpenDescriptors(daemon.process().pid()); }

  void TearDown() override {
    EXPECT_TRUE(
        Eventually([&] { return OpenDescriptors(daemon.process().pid()) <= descriptors_; }));
    const Client observer = daemon.Connect();
    EXPECT_TRUE(EveryoneElseLetsGo(observer));
    EXPECT_GT(observer.Stats().tads.misses, 0);
    EXPECT_TRUE(AllRightAndShared(Ask(observer, 0, 50)));
  }

  TestDaemon daemon{{.memory_limit = 4_MiB}};

 private:
  int64_t descriptors_ = 0;
};

TEST_F(KilledWorkers, AtEachProtocolStepLeaveNothingBehind) {
  for (int steps = 1; steps <= kProtocolSteps; ++steps) {
    EXPECT_EQ(Worker([&] { DieAfter(steps, daemon); }).Wait(), 128 + SIGKILL);
  }
}

TEST_F(KilledWorkers, ThousandThatHoldEntriesLeaveNothingBehind) {
  for (int64_t i = 0; i < (kSanitized ? 200 : 1000); ++i) {
    Process worker = Worker([&] {
      const Client client = daemon.Connect();
      const Answers held = Ask(client, 3 * i, 5);
      if (AllRightAndShared(held)) raise(SIGKILL);
    });
    ASSERT_EQ(worker.Wait(), 128 + SIGKILL);
  }
}

TEST(PausedWorker, ResumesAfterChurnAndReadsTheRightBytes) {
  constexpr int kPauses = 40;
  TestDaemon daemon(kSmallDaemon);
  const Steps lookups;
  const Steps stop;
  Process worker = Worker([&] {
    const Client client = daemon.Connect();
    const Answers for_good = Ask(client, 100, 20);  // Never asked for again, so cold.
    std::mt19937_64 random(1);
    std::array<Answer, 8> held;
    for (; stop.taken() == 0; lookups.Take()) {
      Answer& answer = held[random() % held.size()];
      ASSERT_TRUE(answer.right());
      answer = Answer(client, static_cast<int64_t>(random() % 90));
    }
    EXPECT_TRUE(AllRightAndShared(for_good));
  });

  for (int pause = 0; pause < kPauses && worker.running(); ++pause) {
    const int64_t goal = lookups.taken() + 100;
    ASSERT_TRUE(Eventually([&] { return lookups.taken() >= goal || !worker.running(); }));
    worker.Pause();
    daemon.Churn(2 * kSmallPool);
    worker.Resume();
  }
  stop.Take();

  EXPECT_EQ(worker.Wait(), 0);
}

bool NextChildIsPid1() {
  return unshare(CLONE_NEWPID) == 0 || unshare(CLONE_NEWUSER | CLONE_NEWPID) == 0;
}

TEST(PausedWorker, KeepsItsHoldsWhenAnotherWithTheSamePidDies) {
  if (Process::Fork([] { return NextChildIsPid1() ? 0 : 1; }).Wait() != 0) {
    GTEST_SKIP() << "this user cannot make PID namespaces";
  }
  TestDaemon daemon(kSmallDaemon);
  const Steps steps;
  const auto start_as_pid_1 = [&](int64_t first) {
    return Process::Fork([&] {
      NextChildIsPid1();
      return Worker([&] {
               ASSERT_EQ(getpid(), 1);
               const Client client = daemon.Connect();
               const Answers held = Ask(client, first, 40);
               steps.Take();
               steps.Await(3);
               EXPECT_TRUE(AllRightAndShared(held));
             })
          .Wait();
    });
  };
  Process survivor = start_as_pid_1(0);
  Process victim = start_as_pid_1(40);
  steps.Await(2);
  const Client observer = daemon.Connect();
  const uint64_t held_by_both = observer.Stats().memory.held_bytes;

  victim = {};
  ASSERT_TRUE(Eventually([&] { return observer.Stats().clients == 2; }));
  EXPECT_LT(observer.Stats().memory.held_bytes, held_by_both);
  daemon.Churn(4 * kSmallPool);
  steps.Take();

  EXPECT_EQ(survivor.Wait(), 0);
}

TEST(Lifetime, ProcessExitsWhileThreadsLookUp) {
  constexpr int kThreads = 3;
  const TestDaemon daemon(kSmallDaemon);
  Process worker = Worker([&] {
    static std::atomic<int> started = 0;
    static std::atomic<int64_t> lookups = 0;
    // Runs after the client's destructor, and makes sure that the threads go on past it.
    std::atexit([] {
      const int64_t goal = lookups + 1000;
      if (!Eventually([&] { return lookups > goal; })) _exit(1);
    });
    static const Client kClient = daemon.Connect(kPatient);
    for (int i = 0; i < kThreads; ++i) {
      std::thread([] {
        for (int64_t n = 0; Answer(kClient, n % 2 == 0 ? 0 : n % 5000).right(); ++n, ++lookups) {
          if (n == 0) ++started;
        }
        _exit(1);
      }).detach();
    }
    ASSERT_TRUE(Eventually([&] { return started == kThreads; }));
    std::exit(0);  // NOLINT(concurrency-mt-unsafe): that is the test.
  });

  EXPECT_EQ(worker.Wait(), 0);
}

TEST(Lifetime, HandlesOutliveTheirClientAndThenLetGoOfEverything) {
  TestDaemon daemon(kSmallDaemon);
  const Client observer = daemon.Connect();
  const int64_t descriptors = OpenDescriptors(getpid());
  const int64_t arenas = MappedArenas(getpid());
  Answers held = Ask(daemon.Connect(), 0, 90);

  daemon.Churn(4 * kSmallPool);
  EXPECT_TRUE(AllRightAndShared(held));

  held.clear();
  EXPECT_EQ(OpenDescriptors(getpid()), descriptors);
  EXPECT_EQ(MappedArenas(getpid()), arenas);
  EXPECT_TRUE(EveryoneElseLetsGo(observer));
}

TEST(Lifetime, ThreadLocalHandlesAreReleasedWithTheirThread) {
  const TestDaemon daemon;
  const Client client = daemon.Connect();

  std::jthread([&] {
    thread_local Answers held;  // Made before the thread's first lookup, so destroyed late.
    held = Ask(client, 0, 200);
    EXPECT_EQ(client.LocalStats().handles, 200);
  }).join();

  EXPECT_EQ(client.Stats().memory.held_bytes, 0);
}

TEST(Descriptors, WorkerThatHasTooFewFallsBackAndRecovers) {
  const TestDaemon daemon;
  // A socket, a lease, the arena and the use map: attaching fails at each in turn.
  for (int spare = 0; spare < 4; ++spare) {
    std::optional<DescriptorShortage> shortage(std::in_place, getpid(), spare);
    const Client client = daemon.Connect(kPatient);
    EXPECT_TRUE(AllRight(Ask(client, 0, 10)));
    EXPECT_EQ(client.LocalStats().fallbacks.unavailable, 10) << spare;

    shortage.reset();
    EXPECT_TRUE(Eventually([&] { return AllRightAndShared(Ask(client, 0, 10)); }));
    EXPECT_TRUE(EveryoneElseLetsGo(client));
  }
}

TEST(Descriptors, DaemonThatHasNoneServesItsWorkersAndRecovers) {
  TestDaemon daemon;
  const Client attached = daemon.Connect();
  std::optional<DescriptorShortage> shortage(daemon.process().pid());

  const Client late = daemon.Connect({.deadline = std::chrono::milliseconds(200)});
  EXPECT_FALSE(Answer(late, 0).shared());
  EXPECT_TRUE(AllRightAndShared(Ask(attached, 0, 50)));

  shortage.reset();
  EXPECT_TRUE(Eventually([&] { return AllRightAndShared(Ask(late, 50, 10)); }));
}

TEST(Descriptors, DaemonThatHasAFewServesAQueueOfChildrenInTurn) {
  TestDaemon daemon;
  const Client client = daemon.Connect();
  // Three for one child at a time, and the one that gRPC's blocked accept() reserves.
  const DescriptorShortage shortage(daemon.process().pid(), 4);
  daemon.process().Pause();
  const Steps queued;
  const Steps left;
  const Shared<std::atomic<int>> served;
  std::vector<Process> children(12);
  for (Process& child : children) {
    child = Worker([&] {
      queued.Take();
      EXPECT_GT(client.Stats().clients, 1);
      // They leave singly, and the daemon retries in between, so that it has the chance to waste
      // each descriptor that comes free. It sleeps between two tries for as long as a child waits.
      left.Await((*served)++);
      const int64_t sleeps = TimesAsleep(daemon.process().pid());
      EXPECT_TRUE(Eventually([&] {
        return *served == std::ssize(children) || TimesAsleep(daemon.process().pid()) > sleeps + 2;
      }));
      left.Take();
    });
  }
  queued.Await(std::ssize(children));

  daemon.process().Resume();

  for (Process& child : children) EXPECT_EQ(child.Wait(), 0);
}

}  // namespace
}  // namespace shapecache::test
