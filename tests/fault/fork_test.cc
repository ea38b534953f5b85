// fork(), with no call from the user.
#include <csignal>
#include <filesystem>
#include <thread>
#include <vector>

#include "tests/fault/child_hook.h"
#include "tests/fault/fault_test.h"

namespace shapecache::test {
namespace {

class Fork : public testing::Test {
 protected:
  // A child that does `first`, and checks what it inherited once Check is called.
  Process ForkChild(const std::function<void()>& first = [] {}) {
    return Worker([&] {
      first();
      check_.Await(1);
      EXPECT_TRUE(AllRightAndShared(held));
    });
  }

  // A child that never gets as far as the library's fork handler, unless it is resumed.
  Process ForkPausedChild() {
    SetChildHook([] { raise(SIGSTOP); });
    Process child = ForkChild();
    SetChildHook(nullptr);
    AwaitStop(child);
    return child;
  }

  void Check(Process& child) {
    check_.Take();
    EXPECT_EQ(child.Wait(), 0);
  }

  // These pass more through the pool than it can hold.
  bool EvictionIsBlocked() { return Churn(client, 2 * kSmallPool) > 0; }
  bool EvictionGoesOn() {
    return Eventually([&] { return !EvictionIsBlocked(); });
  }

  void LetGoAndChurnAndCheck(Process& child) {
    held.clear();
    EXPECT_TRUE(EvictionGoesOn());
    Check(child);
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
  Process child = ForkChild();
  LetGoAndChurnAndCheck(child);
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
    for (held.clear();; laps.Take()) Churn(client, kSmallPool);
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
  Process child = ForkChild();
  LetGoAndChurnAndCheck(child);
}

TEST_F(Fork, ExecLeavesNoDescriptorAndNoHold) {
  EXPECT_THAT(RunProgram({"ls", "-l", "/proc/self/fd"}).out,
              testing::AllOf(HasSubstr("0 -> "), testing::Not(HasSubstr("memfd:shapecache"))));

  Process program = Process::Spawn({"sleep", "600"}, "/dev/null");
  held.clear();

  EXPECT_TRUE(EvictionGoesOn());
  EXPECT_TRUE(EveryoneElseLetsGo(client));
  EXPECT_TRUE(program.running());
}

TEST_F(Fork, PausedChildKeepsItsHandlesAndHoldsUpNoEviction) {
  Process child = ForkPausedChild();
  held.clear();

  EXPECT_FALSE(EvictionIsBlocked());
  EXPECT_EQ(Scrape(daemon).at("shapecache_blocked_sweeps_total"), 0);

  child.Resume();
  LetGoAndChurnAndCheck(child);
}

TEST_F(Fork, ChildThatDiesBeforeItRunsLetsGo) {
  Process child = ForkPausedChild();
  held.clear();
  EXPECT_TRUE(Eventually([&] { return client.Stats().memory.held_bytes > 0; }));

  child = {};

  EXPECT_TRUE(EveryoneElseLetsGo(client));
}

TEST_F(Fork, WorkersThatForkInALoopHoldUpNoEviction) {
  const Shared<std::atomic<bool>> stop;
  std::vector<Process> forkers(4);
  for (Process& forker : forkers) {
    forker = Worker([&] {
      for (; !*stop; steps.Take()) ForkPausedChild();
    });
  }

  const int64_t last = kSanitized ? 20 : 200;
  do {
    EXPECT_FALSE(EvictionIsBlocked());
  } while (steps.taken() < last && !HasFailure());

  *stop = true;
  for (Process& forker : forkers) EXPECT_EQ(forker.Wait(), 0);
  EXPECT_EQ(Scrape(daemon).at("shapecache_blocked_sweeps_total"), 0);
}

TEST_F(Fork, ChildIsListedWithItsOwnProcessId) {
  if (kThreadSanitizer) GTEST_SKIP() << kNoGrpc;
  const Process child = ForkChild();

  EXPECT_TRUE(Eventually([&] {
    const std::string clients = RunProgram(JsonCliCommand(daemon, "clients")).out;
    return testing::Value(clients,
                          testing::ContainsRegex("\"pid\": ?" + std::to_string(child.pid())));
  }));
}

TEST_F(Fork, PausedChildOfADeadDaemonDoesNotBlockTheNext) {
  Process child = ForkPausedChild();
  daemon.Kill();
  daemon.Start();

  EXPECT_FALSE(EvictionIsBlocked());

  child.Resume();
  LetGoAndChurnAndCheck(child);
}

TEST_F(Fork, DoesNotWaitForAStoppedDaemonOrForAThreadThatDoes) {
  daemon.process().Pause();
  const uint64_t misses = client.LocalStats().misses;
  std::jthread waiter([&] { EXPECT_TRUE(Answer(client, 70).shared()); });
  EXPECT_TRUE(Eventually([&] { return client.LocalStats().misses > misses; }));

  Process child = ForkChild([&] {
    EXPECT_TRUE(AllRightAndShared(Ask(client, 0, 50)));
    steps.Take();
    EXPECT_TRUE(AllRightAndShared(Ask(client, 50, 10)));
  });
  steps.Await(1);
  held.clear();

  daemon.process().Resume();
  waiter.join();
  LetGoAndChurnAndCheck(child);
}

TEST_F(Fork, ChildOfADeadDaemonHitsAndThenAttachesToTheNext) {
  daemon.Kill();
  Process child = ForkChild([&] {
    EXPECT_TRUE(AllRightAndShared(Ask(client, 0, 50)));
    steps.Take();
    EXPECT_TRUE(Eventually([&] { return AllRightAndShared(Ask(client, 50, 10)); }));
  });
  steps.Await(1);

  daemon.Start();

  LetGoAndChurnAndCheck(child);
}

TEST_F(Fork, ChildIsSafeWhileTheDaemonHasNoDescriptorsForIt) {
  std::optional<Client> strict = daemon.Connect();
  std::optional<DescriptorShortage> shortage(daemon.process().pid());
  Process child = ForkChild([&] { steps.Take(); });
  steps.Await(1);
  held.clear();

  EXPECT_TRUE(EvictionIsBlocked());
  EXPECT_THAT(ErrorOf([&] { Churn(*strict, kSmallPool); }),
              IsError(ErrorCode::kExhausted, "forked worker"));

  strict.reset();
  shortage.reset();
  EXPECT_GT(Scrape(daemon).at("shapecache_blocked_sweeps_total"), 0);
  LetGoAndChurnAndCheck(child);
}

TEST_F(Fork, ParentThatHasNoDescriptorsKeepsOnlyWhatItHeldAndBothAttachAgain) {
  std::optional<DescriptorShortage> shortage(getpid());
  Process child = ForkChild([&] {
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

  EXPECT_FALSE(EvictionIsBlocked());

  steps.Take();
  LetGoAndChurnAndCheck(child);
}

// The worker knows the directory by a link, so that the daemon does not notice the loss.
TEST(ForkWithNoPath, ChildrenKeepTheirHandlesThoughAnotherDaemonHasTheDirectory) {
  const TestDaemon daemon(kSmallDaemon);
  const TestDaemon successor;
  const TempDir dir;
  const std::string link = dir.path() + "/run";
  std::filesystem::create_symlink(daemon.runtime_dir(), link);
  const Client client = Client::Connect({.runtime_dir = link, .deadline = kPatient.deadline});
  Answers held = Ask(client, 0, 50);
  std::filesystem::remove(link);
  std::filesystem::create_symlink(successor.runtime_dir(), link);

  const Steps churned;
  std::vector<Process> children(3);
  for (Process& child : children) {
    child = Worker([&] {
      churned.Await(1);
      EXPECT_TRUE(AllRightAndShared(held));
      EXPECT_TRUE(AllRightAndShared(Ask(client, 50, 10)));
    });
  }
  held.clear();
  EXPECT_EQ(Churn(client, 4 * kSmallPool), 0);
  churned.Take();

  for (Process& child : children) EXPECT_EQ(child.Wait(), 0);
  EXPECT_TRUE(EveryoneElseLetsGo(client));
}

TEST(ForkWithNoPath, ChildrenKeepTheirHandlesAfterTheRuntimeDirectoryIsDeleted) {
  TestDaemon daemon(kSmallDaemon);
  const Client client = daemon.Connect(kPatient);
  Answers held = Ask(client, 0, 50);
  std::filesystem::remove_all(daemon.runtime_dir());
  const TempDir dir;
  const std::string log = dir.path() + "/log";
  Process successor = Process::Spawn(
      {ProgramPath("shapecached"), "--runtime-dir=" + daemon.runtime_dir(), "--metrics-listen=off"},
      log);
  ASSERT_TRUE(
      Eventually([&] { return std::filesystem::exists(daemon.runtime_dir() + "/client.sock"); }));

  const Steps churned;
  std::vector<Process> children(3);
  for (Process& child : children) {
    child = Worker([&] {
      churned.Await(1);
      EXPECT_TRUE(AllRightAndShared(held));
    });
  }
  held.clear();
  EXPECT_TRUE(Eventually([&] { return Churn(client, 4 * kSmallPool) == 0; }));
  churned.Take();

  for (Process& child : children) EXPECT_EQ(child.Wait(), 0);
  EXPECT_TRUE(successor.running());
  AbortOnSanitizerReport(ReadFile(log));
}

}  // namespace
}  // namespace shapecache::test
