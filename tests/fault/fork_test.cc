// fork(), with no call from the user.
#include <csignal>
#include <thread>
#include <vector>

#include "tests/fault/child_hook.h"
#include "tests/fault/fault_test.h"

namespace shapecache::test {
namespace {

class Fork : public testing::Test {
 protected:
  // A child that does `first`, and checks what it inherited once Check is called.
  Process ForkHeir(const std::function<void()>& first = [] {}) {
    return Worker([&] {
      first();
      check_.Await(1);
      EXPECT_TRUE(AllRightAndShared(held));
    });
  }

  // A child that never gets as far as the library's fork handler, unless it is resumed.
  Process ForkPausedHeir() {
    SetChildHook([] { raise(SIGSTOP); });
    Process child = ForkHeir();
    SetChildHook(nullptr);
    AwaitStop(child);
    return child;
  }

  void Check(Process& heir) {
    check_.Take();
    EXPECT_EQ(heir.Wait(), 0);
  }

  // These pass more through the pool than it can hold.
  bool EvictionIsBlocked() { return Flood(client, 2 * kSmallPool) > 0; }
  bool EvictionGoesOn() {
    return Eventually([&] { return !EvictionIsBlocked(); });
  }

  void LetGoAndChurnAndCheck(Process& heir) {
    held.clear();
    EXPECT_TRUE(EvictionGoesOn());
    Check(heir);
    EXPECT_TRUE(EveryoneElseLetsGo(client));
  }

  TestDaemon daemon{kSmallDaemon};
  Client client = daemon.Connect(kPatient);
  Answers held = Ask(client, 0, 50);
  const Steps steps;

 private:
  const Steps check_;
};

TEST_F(Fork, ChildKeepsItsHandlesAfterTheParentLetsGo) {
  Process heir = ForkHeir();
  LetGoAndChurnAndCheck(heir);
}

TEST_F(Fork, ParentKeepsItsHandlesAndCountersAfterTheChildLetsGo) {
  const LocalStats before = client.LocalStats();
  Process child = Worker([&] {
    EXPECT_TRUE(AllRightAndShared(Ask(client, 0, 60)));
    EXPECT_EQ(client.LocalStats().hits + client.LocalStats().misses, 60);
    held.clear();
  });
  EXPECT_EQ(child.Wait(), 0);

  EXPECT_EQ(client.LocalStats().hits, before.hits);
  EXPECT_TRUE(EvictionGoesOn());
  EXPECT_TRUE(AllRightAndShared(held));
}

TEST_F(Fork, ChildrenHitAndMissThoughOtherThreadsWereLookingUp) {
  const int64_t descriptors = OpenDescriptors(getpid());
  std::vector<std::jthread> threads(2);
  for (std::jthread& thread : threads) {
    Steps started;
    thread = std::jthread([&](const std::stop_token& stop) {
      for (int64_t i = 0; !stop.stop_requested(); ++i) {
        // A miss allocates, and a sanitizer's allocator may be left locked by a fork.
        ASSERT_TRUE(Answer(client, i % 2 == 0 || kSanitized ? i % 50 : i).right());
        if (i == 0) started.Take();
      }
    });
    started.Await(1);
  }

  for (int64_t i = 0; i < 100; ++i) {
    Process child = Worker([&] {
      EXPECT_TRUE(AllRightAndShared(Ask(client, 0, 50)));
      EXPECT_EQ(client.LocalStats().hits, 50);
      EXPECT_TRUE(client.GetOrCreate(Shape::Vector(DType::kBool, i)).is_shared());
      EXPECT_TRUE(AllRightAndShared(held));
    });
    ASSERT_EQ(child.Wait(), 0);
  }

  threads.clear();
  held.clear();
  EXPECT_EQ(OpenDescriptors(getpid()), descriptors);
  EXPECT_TRUE(EveryoneElseLetsGo(client));
}

TEST_F(Fork, ParentMayLetGoAtOnceWhileThePoolChurns) {
  const Steps laps;
  const Process churner = Worker([&] {
    for (held.clear();; laps.Take()) Flood(client, kSmallPool);
  });

  SetChildHook([] { std::this_thread::sleep_for(std::chrono::milliseconds(getpid() % 8)); });
  for (int round = 0; round < (kSanitized ? 15 : 50) && !HasFailure(); ++round) {
    Process child = Worker([&] {
      laps.Await(laps.taken() + 2);
      EXPECT_TRUE(AllRight(held));
    });
    held.clear();
    EXPECT_EQ(child.Wait(), 0);
    held = Ask(client, 1000 + 20 * round, 20);
  }
  SetChildHook(nullptr);

  EXPECT_GT(client.Stats().shapes.evictions, 10'000);
}

TEST_F(Fork, GrandchildKeepsItsHandlesAfterItsParentsHaveGone) {
  const Shared<std::atomic<bool>> right;
  Process child = Worker([&] {
    if (fork() != 0) return;
    steps.Await(1);
    *right = AllRightAndShared(held) && AllRightAndShared(Ask(client, 50, 10));
    steps.Take();
  });
  EXPECT_EQ(child.Wait(), 0);
  held.clear();

  EXPECT_TRUE(EvictionGoesOn());
  steps.Take();
  steps.Await(2);

  EXPECT_TRUE(*right);
  EXPECT_TRUE(EveryoneElseLetsGo(client));
}

TEST_F(Fork, HandlesThatOutlivedTheirClientAreInheritedToo) {
  client = daemon.Connect(kPatient);
  Process heir = ForkHeir();
  LetGoAndChurnAndCheck(heir);
}

TEST_F(Fork, ExecLeavesNoDescriptorAndNoHold) {
  EXPECT_THAT(RunProgram({"ls", "-l", "/proc/self/fd"}).out,
              testing::AllOf(HasSubstr("0 -> "), testing::Not(HasSubstr("memfd:shapecache")),
                             testing::Not(HasSubstr("fork.lock"))));

  Process program = Process::Spawn({"sleep", "600"}, "/dev/null");
  held.clear();

  EXPECT_TRUE(EvictionGoesOn());
  EXPECT_TRUE(EveryoneElseLetsGo(client));
  EXPECT_TRUE(program.running());
}

TEST_F(Fork, PausedChildBlocksEvictionUntilItResumes) {
  Process heir = ForkPausedHeir();
  held.clear();

  EXPECT_TRUE(EvictionIsBlocked());
  EXPECT_GT(Scrape(daemon).at("shapecache_blocked_sweeps_total"), 0);
  EXPECT_THAT(ErrorOf([&] { daemon.Churn(kSmallPool); }),
              IsError(ErrorCode::kExhausted, "forked worker"));

  heir.Resume();
  LetGoAndChurnAndCheck(heir);
}

TEST_F(Fork, ChildThatDiesBeforeItAttachesBlocksNothing) {
  Process heir = ForkPausedHeir();
  ASSERT_TRUE(EvictionIsBlocked());

  heir = {};

  EXPECT_FALSE(EvictionIsBlocked());
}

TEST_F(Fork, PausedChildOfADeadDaemonDoesNotBlockTheNext) {
  Process heir = ForkPausedHeir();
  daemon.Kill();
  daemon.Start();

  EXPECT_FALSE(EvictionIsBlocked());

  heir.Resume();
  LetGoAndChurnAndCheck(heir);
}

TEST_F(Fork, DoesNotWaitForAStoppedDaemonOrForAThreadThatDoes) {
  daemon.process().Pause();
  const uint64_t misses = client.LocalStats().misses;
  std::jthread waiter([&] { EXPECT_TRUE(Answer(client, 70).shared()); });
  EXPECT_TRUE(Eventually([&] { return client.LocalStats().misses > misses; }));

  Process heir = ForkHeir([&] {
    EXPECT_TRUE(AllRightAndShared(Ask(client, 0, 50)));
    steps.Take();
    EXPECT_TRUE(AllRightAndShared(Ask(client, 50, 10)));
  });
  steps.Await(1);
  held.clear();

  daemon.process().Resume();
  waiter.join();
  LetGoAndChurnAndCheck(heir);
}

TEST_F(Fork, ChildOfADeadDaemonHitsAndThenAttachesToTheNext) {
  daemon.Kill();
  Process heir = ForkHeir([&] {
    EXPECT_TRUE(AllRightAndShared(Ask(client, 0, 50)));
    steps.Take();
    EXPECT_TRUE(Eventually([&] { return AllRightAndShared(Ask(client, 50, 10)); }));
  });
  steps.Await(1);

  daemon.Start();

  LetGoAndChurnAndCheck(heir);
}

TEST_F(Fork, ChildIsSafeWhileTheDaemonHasNoDescriptorsForIt) {
  // With two to spare the daemon can take the child's socket, but not the two that its hello
  // brings.
  std::optional<DescriptorShortage> shortage(std::in_place, daemon.process().pid(), 2);
  Process heir = ForkHeir([&] { steps.Take(); });
  steps.Await(1);
  held.clear();

  EXPECT_TRUE(EvictionIsBlocked());

  shortage.reset();
  LetGoAndChurnAndCheck(heir);
}

TEST_F(Fork, ChildThatHasNoDescriptorsIsSafeAndAttachesOnceItHasSome) {
  std::optional<DescriptorShortage> shortage(getpid());
  Process heir = ForkHeir([&] {
    EXPECT_TRUE(AllRight(Ask(client, 0, 60)));
    steps.Take();
    steps.Await(2);
    const rlimit room{1024, 1024};
    setrlimit(RLIMIT_NOFILE, &room);
    EXPECT_TRUE(Eventually([&] { return AllRightAndShared(Ask(client, 60, 10)); }));
  });
  shortage.reset();
  steps.Await(1);
  held.clear();

  EXPECT_TRUE(EvictionIsBlocked());

  steps.Take();
  LetGoAndChurnAndCheck(heir);
}

TEST_F(Fork, WithoutTheForkLockNothingIsEvictedUntilTheParentsHandlesAreGone) {
  {
    // This fork uses up the lock that was opened ahead, and cannot open another.
    const DescriptorShortage shortage(getpid());
    Worker([] {}).Wait();
  }
  ASSERT_EQ(unlink((daemon.runtime_dir() + "/fork.lock").c_str()), 0);
  Process heir = ForkPausedHeir();
  Answers last(1, held[0]);
  held.clear();
  EXPECT_TRUE(EvictionIsBlocked());

  heir.Resume();
  EXPECT_TRUE(Eventually([&] { return client.Stats().clients == 3; }));
  EXPECT_TRUE(EvictionIsBlocked());

  last.clear();
  LetGoAndChurnAndCheck(heir);
}

TEST(ForkAtTheCap, ChildIsLetInPastTheCapOnClients) {
  TestDaemon daemon({.flags = {"--max-clients=1"}});
  const Client client = daemon.Connect();

  EXPECT_EQ(Worker([&] { EXPECT_TRUE(AllRightAndShared(Ask(client, 0, 10))); }).Wait(), 0);
}

}  // namespace
}  // namespace shapecache::test
