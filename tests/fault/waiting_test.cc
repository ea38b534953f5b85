// Requests that wait for the daemon: in crowds, for large tables, and until they are interrupted.
#include <thread>
#include <vector>

#include "client/lib/deadline.h"
#include "tests/fault/fault_test.h"

namespace shapecache::test {
namespace {

using std::chrono::milliseconds;

double LocalRequests(const TestDaemon& daemon) {
  double requests = 0;
  for (const auto& [name, value] : Scrape(daemon)) {
    if (name.starts_with("shapecache_requests_total{")) requests += value;
  }
  return requests;
}

class Crowd : public testing::TestWithParam<int> {};

TEST_P(Crowd, OfThreadsThatMissAtOnceSharesRoundTrips) {
  const int thread_count = kSanitized ? GetParam() / 8 : GetParam();
  TestDaemon daemon(kWithMetrics);
  const Client client = daemon.Connect();
  daemon.process().Pause();
  Answers answers(thread_count);
  {
    std::vector<std::jthread> threads(thread_count);
    for (int i = 0; i < thread_count; ++i) {
      threads[i] = std::jthread([&, i] { answers[i] = Answer(client, i); });
    }
    EXPECT_TRUE(Eventually([&] { return client.LocalStats().misses == answers.size(); }));
    daemon.process().Resume();
  }

  EXPECT_TRUE(AllRightAndShared(answers));
  // The first thread's request was on its way before the others came.
  EXPECT_EQ(LocalRequests(daemon), 2);
}

INSTANTIATE_TEST_SUITE_P(Threads, Crowd, testing::Values(256, 1024));

TEST(SharedBatch, RefusalOfOneThreadsKeyDoesNotReachTheOthers) {
  TestDaemon daemon(kSmallDaemon);
  const Client client = daemon.Connect(kPatient);
  daemon.Churn(2 * kSmallPool);
  daemon.process().Pause();
  std::vector<std::jthread> threads;
  const auto enqueue = [&](const std::function<void()>& miss) {
    threads.emplace_back(miss);
    ASSERT_TRUE(Eventually([&] { return client.LocalStats().misses == threads.size(); }));
  };
  const auto is_shared = [&](int64_t rows, int64_t length) {
    return client.GetOrCreateTad(Shape::Dense(DType::kInt8, {rows, length}), {1}).is_shared();
  };

  enqueue([&] { EXPECT_TRUE(Answer(client, 0).shared()); });
  enqueue([&] { EXPECT_FALSE(is_shared(100'000, 2)); });
  // Together these need an eviction.
  for (int64_t length = 3; length < 9; ++length) {
    enqueue([&, length] { EXPECT_TRUE(is_shared(400, length)); });
  }
  daemon.process().Resume();
  threads.clear();

  EXPECT_EQ(client.LocalStats().fallbacks.total(), 1);
}

// Lets the daemon run in short bursts only, as a crowded host would, for `duration`.
void Throttle(const Process& daemon, milliseconds duration) {
  const auto end = std::chrono::steady_clock::now() + duration;
  while (std::chrono::steady_clock::now() < end) {
    const int64_t resident = ResidentBytes(daemon.pid());
    daemon.Resume();
    while (ResidentBytes(daemon.pid()) < resident + static_cast<int64_t>(1_MiB) &&
           std::chrono::steady_clock::now() < end) {
    }
    daemon.Pause();
    std::this_thread::sleep_for(milliseconds(250));
  }
  daemon.Resume();
}

TEST(LargeTable, IsWaitedForPastTheDeadlineWhileItIsBeingFilled) {
  if (kSanitized) GTEST_SKIP() << kNoResidentBytes;
  constexpr milliseconds kDeadline{2000};
  TestDaemon daemon({.memory_limit = 1024_MiB});
  const Steps steps;
  std::vector<Process> workers(3);
  for (Process& worker : workers) {
    worker = Worker([&] {
      const Client client = daemon.Connect({.deadline = kDeadline});
      steps.Take();
      steps.Await(4);
      const TadRef pack = client.GetOrCreateTad(Shape::Dense(DType::kInt8, {96 << 20, 2}), {1});
      EXPECT_TRUE(pack.is_shared());
      EXPECT_EQ(pack.offsets().back(), 2 * (pack.count() - 1));
    });
  }
  steps.Await(3);
  daemon.process().Pause();
  steps.Take();

  Throttle(daemon.process(), 2 * kDeadline);

  for (Process& worker : workers) EXPECT_EQ(worker.Wait(), 0);
}

TEST(LargeTable, ExtendsTheDeadlineOnlyWithProgressAndWithinItsBound) {
  internal::Deadline deadline({}, /*progress=*/7);
  const internal::Clock::time_point first = deadline.time();

  EXPECT_FALSE(deadline.Extend(7, 32_MiB * 3600));
  EXPECT_FALSE(deadline.Extend(8, 31_MiB));
  EXPECT_TRUE(deadline.Extend(8, 32_MiB * 3600));
  EXPECT_GE(deadline.time(), first + std::chrono::seconds(1));
  EXPECT_FALSE(deadline.Extend(8, 32_MiB * 3600));
}

class Interrupt : public testing::Test {
 protected:
  struct Interrupted {};

  TestDaemon daemon;
  std::atomic<bool> wanted = false;
  const Client client = Client::ConnectInterruptibly(
      {.runtime_dir = daemon.runtime_dir(), .deadline = std::chrono::hours(1)}, [this] {
        if (wanted) throw Interrupted();
      });
};

TEST_F(Interrupt, EndsEveryWaitingCallAndTheClientGoesOn) {
  daemon.process().Pause();
  {
    std::vector<std::jthread> threads(3);
    for (int64_t i = 0; i < 3; ++i) {
      threads[i] = std::jthread([&, i] { EXPECT_THROW(Answer(client, i), Interrupted); });
    }
    EXPECT_TRUE(Eventually([&] { return client.LocalStats().misses == 3; }));
    wanted = true;
  }
  EXPECT_THROW(std::ignore = client.Stats(), Interrupted);
  wanted = false;
  daemon.process().Resume();

  EXPECT_TRUE(AllRightAndShared(Ask(client, 10, 10)));
  EXPECT_EQ(client.LocalStats().attachments, 1);
  EXPECT_TRUE(EveryoneElseLetsGo(client));
}

TEST_F(Interrupt, EndsAConnect) {
  daemon.process().Pause();

  EXPECT_THROW(Client::ConnectInterruptibly(
                   {.runtime_dir = daemon.runtime_dir(), .deadline = std::chrono::hours(1)},
                   [] { throw Interrupted(); }),
               Interrupted);
}

TEST(TryGet, AnswersHitsAndNeverWaits) {
  TestDaemon daemon;
  const Client client = daemon.Connect({.deadline = std::chrono::hours(1)});
  const ShapeRef shape = client.GetOrCreate(NumberedShape(0));
  const TadRef pack = client.GetOrCreateTad(shape, {1});
  daemon.process().Pause();

  const ShapeRef same_shape = client.TryGet(shape);
  const TadRef same_pack = client.TryGetTad(shape, {1});

  EXPECT_EQ(same_shape.words().data(), shape.words().data());
  EXPECT_EQ(same_pack.offsets().data(), pack.offsets().data());
  EXPECT_FALSE(client.TryGet(NumberedShape(1)));
  EXPECT_FALSE(client.TryGetTad(shape, {2}));
  EXPECT_FALSE(client.TryGetTad(shape, {7}));
}

}  // namespace
}  // namespace shapecache::test
