// Many forks: at the daemon's caps, beside a daemon that hangs, and with no lease for the child.
#include <algorithm>
#include <csignal>
#include <filesystem>
#include <string>
#include <vector>

#include "tests/fault/fault_test.h"

namespace shapecache::test {
namespace {

void ForkAChildThatEndsAtOnce() {
  ASSERT_EQ(Worker([] {}).Wait(), 0);
}

// From now on this process can make no lease for a child.
void ForbidFiles() {
  const rlimit none{0, RLIM_INFINITY};
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &none), 0);
}

// Unlike an expectation, a worker's result needs no file to be reported in.
int Outcome(bool good) { return good ? 0 : 1; }

TEST(ForkAtTheCap, ChildIsLetInPastTheCapOnClients) {
  TestDaemon daemon({.flags = {"--max-clients=1"}});
  const Client client = daemon.Connect();

  EXPECT_EQ(Worker([&] { EXPECT_TRUE(AllRightAndShared(Ask(client, 0, 10))); }).Wait(), 0);
}

TEST(ForkAtTheCap, ChildrenPastTheCapOnLeasesAreSafeAndHoldUpNoEviction) {
  constexpr int kMaxLeases = 2 + 64;
  TestDaemon daemon({.memory_limit = kSmallPool, .flags = {"--max-clients=1"}});
  const Client client = daemon.Connect(kPatient);
  Answers held = Ask(client, 0, 50);
  // Stays attached and evicts, whatever the forks do to `client`.
  const Steps steps;
  Process churner = Worker([&] {
    held.clear();
    steps.Await(1);
    EXPECT_EQ(Churn(client, 4 * kSmallPool), 0);
    EXPECT_LE(client.Stats().clients, kMaxLeases + 2);
  });

  std::vector<Process> children(kMaxLeases + 20);
  for (Process& child : children) {
    child = Worker([&] {
      raise(SIGSTOP);
      EXPECT_TRUE(AllRightAndShared(held));
    });
    AwaitStop(child);
    // A round trip, so that the daemon keeps up with the forks.
    ErrorOf([&] { std::ignore = client.Exists(Shape::Scalar(DType::kBool)); });
  }
  EXPECT_THAT(ErrorOf([&] { std::ignore = client.Stats(); }),
              IsError(ErrorCode::kExhausted, "raise --max-clients"));
  held.clear();
  steps.Take();
  EXPECT_EQ(churner.Wait(), 0);

  for (Process& child : children) {
    child.Resume();
    EXPECT_EQ(child.Wait(), 0);
  }
  EXPECT_TRUE(Eventually([&] { return AllRightAndShared(Ask(client, 50, 10)); }));
}

TEST(ForkAtTheCap, ChildrenThatHaveEndedDoNotUseItUp) {
  TestDaemon daemon({.flags = {"--max-clients=1"}});
  const Client client = daemon.Connect(kPatient);
  daemon.process().Pause();
  for (int i = 0; i < 200; ++i) ForkAChildThatEndsAtOnce();
  daemon.process().Resume();
  // The parent attaches again, which the cap refuses until the daemon has seen the children end.
  ASSERT_TRUE(Eventually([&] { return AllRightAndShared(Ask(client, 10, 10)); }));
  ASSERT_TRUE(EveryoneElseLetsGo(client));

  EXPECT_EQ(Worker([&] { EXPECT_TRUE(AllRightAndShared(Ask(client, 0, 10))); }).Wait(), 0);
}

TEST(ForkAtTheCap, ParentThatHeldNothingHasChildrenThatShareOnceThereIsRoom) {
  TestDaemon daemon({.flags = {"--max-clients=1"}});
  const Client client = daemon.Connect(kPatient);
  std::vector<Process> children(2 + 64 + 20);
  for (Process& child : children) child = Worker(WaitToBeKilled);
  children.clear();
  ASSERT_TRUE(Eventually([&] { return AllRightAndShared(Ask(client, 0, 10)); }));
  ASSERT_TRUE(EveryoneElseLetsGo(client));

  EXPECT_EQ(Worker([&] { EXPECT_TRUE(AllRightAndShared(Ask(client, 10, 10))); }).Wait(), 0);
}

TEST(ForkBesideABusyDaemon, InABurstGivesEveryChildALease) {
  const TestDaemon daemon;
  const Client client = daemon.Connect(kPatient);
  const Answers held = Ask(client, 0, 10);
  const Steps start;
  std::vector<Process> workers(16);
  for (Process& worker : workers) {
    worker = Worker([&] {
      start.Await(1);
      std::vector<Process> children(16);
      for (Process& child : children) child = Worker([] {});
      EXPECT_TRUE(AllRightAndShared(Ask(client, 10, 1)));
      EXPECT_EQ(client.LocalStats().attachments, 1);
    });
  }
  start.Take();

  for (Process& worker : workers) EXPECT_EQ(worker.Wait(), 0);
}

// The kernel lets a user have only as many descriptors in flight as `ulimit -n`, and the program
// may need some of those.
TEST(ForkBesideAStoppedDaemon, LeavesFewDescriptorsInFlight) {
  TestDaemon daemon;
  const Client client = daemon.Connect(kPatient);
  daemon.process().Pause();

  for (int i = 0; i < 400; ++i) ForkAChildThatEndsAtOnce();

  int in_flight = 0;
  const std::string files = "/proc/" + std::to_string(daemon.process().pid()) + "/fdinfo";
  for (const auto& file : std::filesystem::directory_iterator(files)) {
    const std::string info = ReadFile(file.path());
    const size_t field = info.find("scm_fds:");
    if (field != std::string::npos) in_flight += std::stoi(info.substr(info.find(' ', field)));
  }
  EXPECT_GT(in_flight, 0);
  EXPECT_LE(in_flight, 32);
}

// The most times that this thread sleeps in one fork, while a daemon with these clients is stopped.
int64_t MostSleepsInAFork(size_t client_count) {
  TestDaemon daemon;
  std::vector<Client> clients;
  while (clients.size() < client_count) clients.push_back(daemon.Connect(kPatient));
  daemon.process().Pause();

  // The fork sockets are alike, so one of these forks finds all of them full.
  int64_t most_sleeps = 0;
  for (int i = 0; i < 40; ++i) {
    const int64_t before = TimesAsleep(getpid());
    const Process child = Process::Fork([] { return 0; });
    most_sleeps = std::max(most_sleeps, TimesAsleep(getpid()) - before);
  }
  return most_sleeps;
}

TEST(ForkBesideAStoppedDaemon, WaitsOnceInAForkHoweverManyClientsTheProcessHas) {
  constexpr int kClients = 12;

  // The library waits equally often in each round. Other sleeps only add, so take the fewest.
  const int64_t waits = std::min(
      {MostSleepsInAFork(kClients), MostSleepsInAFork(kClients), MostSleepsInAFork(kClients)});

  EXPECT_GE(waits, 1);
  EXPECT_LT(waits, kClients / 2);
}

TEST(ForkWithNoNewLease, TakesNoFurtherPlaceUnderTheCapOnClients) {
  const TestDaemon daemon({.flags = {"--max-clients=2"}});
  Process worker = Process::Fork([&] {
    const Client client = daemon.Connect(kPatient);
    ForbidFiles();
    Answers held;
    for (int i = 0; i < 10; ++i) {
      held.emplace_back(client, i);
      ForkAChildThatEndsAtOnce();
    }
    const bool room_for_another = AllRightAndShared(Ask(daemon.Connect(kPatient), 0, 5));
    return Outcome(AllRightAndShared(held) && room_for_another);
  });

  EXPECT_EQ(worker.Wait(), 0);
}

TEST(ForkWithNoNewLease, WithoutEndCostsOnlyThatWorkerItsSharing) {
  const TestDaemon daemon({.flags = {"--max-clients=2"}});
  const Steps steps;
  Process worker = Process::Fork([&] {
    const Client client = daemon.Connect(kPatient);
    const int64_t descriptors = OpenDescriptors(getpid());
    ForbidFiles();
    Answers held;
    for (int i = 0; i < 300; ++i) {
      held.emplace_back(client, i);
      ForkAChildThatEndsAtOnce();
    }
    steps.Take();
    steps.Await(2);
    if (!AllRight(held) || std::ranges::count_if(held, &Answer::shared) != 32) return 1;
    if (OpenDescriptors(getpid()) > descriptors + 32) return 2;
    held.clear();
    return Outcome(Eventually([&] { return AllRightAndShared(Ask(client, 0, 5)); }));
  });
  steps.Await(1);

  const Client bystander = daemon.Connect(kPatient);
  EXPECT_TRUE(Eventually([&] { return AllRightAndShared(Ask(bystander, 0, 5)); }));

  steps.Take();
  EXPECT_EQ(worker.Wait(), 0);
}

}  // namespace
}  // namespace shapecache::test
