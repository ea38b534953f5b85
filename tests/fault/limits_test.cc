// Workers under the limits that a host or a scheduler sets, and workers that lock their memory.
#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>
#include <thread>
#include <vector>

#include "tests/fault/fault_test.h"

namespace shapecache::test {
namespace {

constexpr const char* kNoRoom = "a sanitizer maps terabytes, and ignores mlockall";

void SetLimit(int resource, uint64_t value) {
  const rlimit limit{value, value};
  ASSERT_EQ(setrlimit(resource, &limit), 0);
}

// The parameter is the limit. It allows no lease, a short one, or a whole one.
class FileSizeLimit : public testing::TestWithParam<uint64_t> {
 protected:
  TestDaemon daemon{kSmallDaemon};
};

TEST_P(FileSizeLimit, WorkerGetsSharedAnswers) {
  Process worker = Worker([&] {
    SetLimit(RLIMIT_FSIZE, GetParam());
    EXPECT_TRUE(AllRightAndShared(Ask(daemon.Connect(kPatient), 0, 50)));
  });

  EXPECT_EQ(worker.Wait(), 0);
}

TEST_P(FileSizeLimit, ChildKeepsItsHandlesAndBothGoOnSharing) {
  Process worker = Worker([&] {
    const Client client = daemon.Connect(kPatient);
    Answers held = Ask(client, 0, 50);
    SetLimit(RLIMIT_FSIZE, GetParam());
    const Steps churned;
    Process child = Worker([&] {
      churned.Await(1);
      EXPECT_TRUE(AllRightAndShared(held));
      EXPECT_TRUE(AllRightAndShared(Ask(client, 50, 10)));
    });
    held.clear();
    EXPECT_EQ(Churn(client, 4 * kSmallPool), 0);
    churned.Take();
    EXPECT_EQ(child.Wait(), 0);
  });

  EXPECT_EQ(worker.Wait(), 0);
  EXPECT_TRUE(EveryoneElseLetsGo(daemon.Connect()));
}

INSTANTIATE_TEST_SUITE_P(Bytes, FileSizeLimit, testing::Values(0, 128_KiB, 4_MiB, 64_MiB));

TEST(FileSizeLimitOfALease, ChildSplitsWhatItHasNotInheritedAndIsToldWhyThereIsNoMore) {
  const TestDaemon daemon({.memory_limit = 64_MiB});
  Process worker = Worker([&] {
    const Client client = daemon.Connect();
    std::vector<ShapeRef> inherited(6000);  // Of 8,184.
    for (ShapeRef& handle : inherited) handle = client.GetOrCreate(NumberedShape(0));
    SetLimit(RLIMIT_FSIZE, 128_KiB);
    Process child = Worker([&] {
      int64_t pins = 0;
      EXPECT_THAT(ErrorOf([&] {
                    for (;; ++pins) client.Pin(NumberedShape(pins));
                  }),
                  IsError(ErrorCode::kExhausted, "ulimit -f"));
      std::vector<ShapeRef> handles;
      EXPECT_THAT(ErrorOf([&] {
                    for (;;) handles.push_back(client.GetOrCreate(NumberedShape(0)));
                  }),
                  IsError(ErrorCode::kExhausted, "ulimit -f"));
      EXPECT_GT(pins, 1000);
      EXPECT_GT(handles.size(), 1000);
    });
    EXPECT_EQ(child.Wait(), 0);
  });

  EXPECT_EQ(worker.Wait(), 0);
}

TEST(FileSizeLimitOfOutput, TraceAndWarningThatPassItDoNotKillTheWorker) {
  const TempDir dir;
  const ScopedVariable trace("SHAPECACHE_TRACE", dir.path() + "/trace");
  Process worker = Worker([&] {
    dup2(open((dir.path() + "/log").c_str(), O_WRONLY | O_CREAT, 0600), STDERR_FILENO);
    SetLimit(RLIMIT_FSIZE, 0);
    EXPECT_TRUE(AllRight(Ask(Client::Connect({.runtime_dir = dir.path()}), 0, 5)));
  });

  EXPECT_EQ(worker.Wait(), 0);
}

TEST(AddressSpaceLimit, LargePoolIsLeftUnmappedAndTheJobKeepsItsRoom) {
  if (kSanitized) GTEST_SKIP() << kNoRoom;
  const TestDaemon daemon({.memory_limit = 1024_MiB});
  Process worker = Worker([&] {
    SetLimit(RLIMIT_AS, 2048_MiB);
    const Client client = daemon.Connect(kPatient);
    EXPECT_TRUE(AllRight(Ask(client, 0, 50)));

    EXPECT_NE(mmap(nullptr, 1200_MiB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), MAP_FAILED);
    EXPECT_THAT(ErrorOf([&] { std::ignore = daemon.Connect(); }),
                IsError(ErrorCode::kExhausted, "ulimit -v"));
  });

  EXPECT_EQ(worker.Wait(), 0);
}

TEST(AddressSpaceLimit, OldPoolGoesAlsoWithNoAddressesToSpare) {
  if (kSanitized) GTEST_SKIP() << kNoRoom;
  const TestDaemon daemon({.memory_limit = 256_MiB});
  Process worker = Worker([&] {
    const int64_t others = MappedArenas(getpid());
    // This thread's cache keeps the closed client's addresses.
    Answers held = Ask(daemon.Connect(), 0, 1);
    SetLimit(RLIMIT_AS, std::stoull(ReadFile("/proc/self/statm")) * getpagesize() + 64_MiB);

    held.clear();

    EXPECT_EQ(MappedArenas(getpid()), others);
  });

  EXPECT_EQ(worker.Wait(), 0);
}

TEST(AddressSpaceLimit, SmallPoolIsShared) {
  if (kSanitized) GTEST_SKIP() << kNoRoom;
  const TestDaemon daemon({.memory_limit = 256_MiB});
  Process worker = Worker([&] {
    SetLimit(RLIMIT_AS, 2048_MiB);
    EXPECT_TRUE(AllRightAndShared(Ask(daemon.Connect(), 0, 50)));
  });

  EXPECT_EQ(worker.Wait(), 0);
}

TEST(AddressSpaceLimit, CountsThePoolsOfAllClientsButNotOneThatIsBeingReplaced) {
  if (kSanitized) GTEST_SKIP() << kNoRoom;
  TestDaemon daemon({.memory_limit = 384_MiB});
  const Steps steps;
  Process worker = Worker([&] {
    SetLimit(RLIMIT_AS, 2048_MiB);
    std::optional<Client> first = daemon.Connect();
    EXPECT_THAT(ErrorOf([&] { std::ignore = daemon.Connect(); }),
                IsError(ErrorCode::kExhausted, "ulimit -v"));
    Ask(*first, 0, 1);
    first.reset();
    const Client second = daemon.Connect();
    steps.Take();
    steps.Await(2);
    EXPECT_TRUE(AllRightAndShared(Ask(second, 0, 50)));
  });
  steps.Await(1);
  daemon.Kill();
  daemon.Start();
  steps.Take();

  EXPECT_EQ(worker.Wait(), 0);
}

TEST(AddressSpaceLimit, PoolsWhoseAddressesIdleThreadsKeepMayTakeHalf) {
  if (kSanitized) GTEST_SKIP() << kNoRoom;
  const TestDaemon daemon({.memory_limit = 384_MiB});
  Process worker = Worker([&] {
    SetLimit(RLIMIT_AS, 2048_MiB);
    const Steps asked;
    const Steps ending;
    std::vector<std::jthread> idle;
    for (int i = 1; i <= 2; ++i) {
      idle.emplace_back([&] {
        EXPECT_TRUE(AllRightAndShared(Ask(daemon.Connect(kPatient), 0, 1)));
        asked.Take();
        ending.Await(1);
      });
      asked.Await(i);
    }
    EXPECT_THAT(ErrorOf([&] { std::ignore = daemon.Connect(); }),
                IsError(ErrorCode::kExhausted, "ulimit -v"));
    ending.Take();
    idle.clear();
    EXPECT_TRUE(AllRightAndShared(Ask(daemon.Connect(), 0, 1)));
  });

  EXPECT_EQ(worker.Wait(), 0);
}

// The memory that the daemon's arena has been given, by anybody.
uint64_t CommittedArenaBytes(TestDaemon& daemon) {
  const std::string descriptors = "/proc/" + std::to_string(daemon.process().pid()) + "/fd";
  for (const auto& entry : std::filesystem::directory_iterator(descriptors)) {
    std::error_code closed_meanwhile;
    const std::string target = std::filesystem::read_symlink(entry, closed_meanwhile);
    struct stat status {};
    if (target.starts_with("/memfd:shapecache-arena") && stat(entry.path().c_str(), &status) == 0) {
      return status.st_blocks * uint64_t{512};
    }
  }
  throw std::runtime_error("the daemon has no arena");
}

TEST(LockedMemory, WorkerThatHasCalledMlockallDoesNotCommitThePool) {
  if (kSanitized) GTEST_SKIP() << kNoRoom;
  TestDaemon daemon({.memory_limit = 256_MiB});
  const uint64_t before = CommittedArenaBytes(daemon);

  Process worker = Worker([&] {
    ASSERT_EQ(mlockall(MCL_FUTURE), 0);
    const int64_t resident = ResidentBytes(getpid());
    const Client client = daemon.Connect();
    EXPECT_TRUE(AllRightAndShared(Ask(client, 0, 50)));
    EXPECT_LT(ResidentBytes(getpid()) - resident, 8_MiB);
  });

  EXPECT_EQ(worker.Wait(), 0);
  EXPECT_LT(CommittedArenaBytes(daemon) - before, 8_MiB);
}

TEST(LockedMemory, WorkerThatHasCalledMlockallKeepsLittleOfOldPools) {
  if (kSanitized) GTEST_SKIP() << kNoRoom;
  Process worker = Worker([] {
    TestDaemon daemon({.memory_limit = 256_MiB});
    ASSERT_EQ(mlockall(MCL_FUTURE), 0);
    const Client client = daemon.Connect();
    const int64_t resident = ResidentBytes(getpid());
    Answers held;
    for (int pool = 0; pool < 5; ++pool) {
      held.emplace_back(client, pool);
      daemon.Kill();
      daemon.Start();
      ASSERT_EQ(client.Stats().clients, 1);
    }
    EXPECT_LT(ResidentBytes(getpid()) - resident, 2_MiB);
    EXPECT_TRUE(AllRight(held));
  });
  EXPECT_EQ(worker.Wait(), 0);
}

// Whoever first touches a page of a memory file is charged for it.
TEST(RootPages, AreTheDaemonsBeforeAnyWorkerReadsThem) {
  TestDaemon daemon({.memory_limit = 1024_MiB});
  const Client client = daemon.Connect();
  client.GetOrCreate(NumberedShape(0));
  const uint64_t before = CommittedArenaBytes(daemon);

  for (int i = 1; i < 2000; ++i) ASSERT_FALSE(client.Exists(NumberedShape(i)));

  EXPECT_EQ(CommittedArenaBytes(daemon), before);
}

}  // namespace
}  // namespace shapecache::test
