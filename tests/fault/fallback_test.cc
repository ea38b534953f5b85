// A worker whose daemon is absent, hung or full.
#include <algorithm>
#include <thread>
#include <vector>

#include "tests/fault/fault_test.h"

namespace shapecache::test {
namespace {

using std::chrono::milliseconds;

// A cause of fallback, and how it shows.
struct Trouble {
  const char* reason;
  uint64_t FallbackStats::*counter;
  ErrorCode code;
  const char* message;
  // What it returns keeps the trouble going.
  Answers (*begin)(TestDaemon&, const Client&);
  void (*end)(TestDaemon&);
};

void PrintTo(const Trouble& trouble, std::ostream* out) { *out << trouble.reason; }

constexpr int kMaxHandles = 64;

// The pool's lack of room is for a table that is larger than the pool.
const Trouble kTroubles[] = {
    {"unavailable", &FallbackStats::unavailable, ErrorCode::kUnavailable, "start shapecached",
     [](TestDaemon& daemon, const Client&) { return daemon.Kill(), Answers(); },
     [](TestDaemon& daemon) { daemon.Start(); }},
    {"timeout", &FallbackStats::timeout, ErrorCode::kUnavailable, "did not answer in time",
     [](TestDaemon& daemon, const Client&) { return daemon.process().Pause(), Answers(); },
     [](TestDaemon& daemon) { daemon.process().Resume(); }},
    {"exhausted", &FallbackStats::exhausted, ErrorCode::kExhausted, "--memory-limit",
     [](TestDaemon&, const Client&) { return Answers(); }, [](TestDaemon&) {}},
    {"handles", &FallbackStats::handles, ErrorCode::kExhausted, "--max-handles",
     [](TestDaemon&, const Client& client) { return Ask(client, 0, kMaxHandles); },
     [](TestDaemon&) {}},
};

class Fallback : public testing::TestWithParam<Trouble> {
 protected:
  static constexpr int64_t kRows = 100'000;

  Client Connect(bool strict) {
    const bool waits_it_out = GetParam().counter == &FallbackStats::timeout;
    const milliseconds deadline = waits_it_out ? milliseconds(2000) : kPatient.deadline;
    return daemon.Connect({.deadline = deadline, .strict = strict});
  }

  static TadRef AskForRows(const Client& client, int64_t length) {
    return client.GetOrCreateTad(Shape::Dense(DType::kFloat32, {kRows, length}), {1});
  }

  TestDaemon daemon{{.memory_limit = kSmallPool,
                     .metrics_listen = "127.0.0.1:0",
                     .flags = {"--max-handles=" + std::to_string(kMaxHandles)}}};
};

TEST_P(Fallback, GivesRightCopiesThatAreCountedAndWarnsOnce) {
  const Trouble& trouble = GetParam();
  const Client client = Connect(false);
  Answers cause = trouble.begin(daemon, client);

  testing::internal::CaptureStderr();
  const std::vector<TadRef> packs = {AskForRows(client, 2), AskForRows(client, 3),
                                     AskForRows(client, 2)};
  const std::string log = testing::internal::GetCapturedStderr();

  for (const TadRef& pack : packs) {
    const int64_t length = pack.shape().words()[1];
    EXPECT_FALSE(pack.is_shared());
    ASSERT_EQ(pack.count(), kRows);
    for (int64_t i = 0; i < kRows; ++i) ASSERT_EQ(pack.offsets()[i], i * length);
  }
  EXPECT_THAT(packs[1].shape().words(), testing::ElementsAre(1, 3, 1, 8192, 1, 99));
  EXPECT_EQ(packs[2].offsets().data(), packs[0].offsets().data());
  EXPECT_EQ(client.LocalStats().fallbacks.*trouble.counter, 3);
  EXPECT_EQ(client.LocalStats().fallbacks.total(), 3);
  EXPECT_THAT(log, HasSubstr(trouble.message));
  EXPECT_EQ(std::ranges::count(log, '\n'), 1) << log;

  cause.clear();
  trouble.end(daemon);
  EXPECT_TRUE(Eventually([&] { return Answer(client, 1000).shared(); }));
  EXPECT_EQ(Scrape(daemon).at("shapecache_fallbacks_total{reason=\"" + std::string(trouble.reason) +
                              "\"}"),
            client.LocalStats().fallbacks.*trouble.counter);
}

TEST_P(Fallback, IsAnErrorForAStrictClient) {
  const Trouble& trouble = GetParam();
  const Client client = Connect(true);
  Answers cause = trouble.begin(daemon, client);

  EXPECT_THAT(ErrorOf([&] { AskForRows(client, 2); }), IsError(trouble.code, trouble.message));
  EXPECT_EQ(client.LocalStats().fallbacks.total(), 0);

  cause.clear();
  trouble.end(daemon);
  EXPECT_TRUE(AllRightAndShared(Ask(client, 1000, 5)));
}

INSTANTIATE_TEST_SUITE_P(Reasons, Fallback, testing::ValuesIn(kTroubles),
                         testing::PrintToStringParamName());

TEST(NoDaemon, StrictConnectAndQuestionsAboutThePoolThrow) {
  const TempDir dir;
  const auto unavailable = IsError(ErrorCode::kUnavailable, dir.path() + "/client.sock");
  const Client client = Client::Connect({.runtime_dir = dir.path()});

  EXPECT_THAT(ErrorOf([&] { Client::Connect({.runtime_dir = dir.path(), .strict = true}); }),
              unavailable);
  EXPECT_THAT(ErrorOf([&] { std::ignore = client.Exists(NumberedShape(0)); }), unavailable);
  EXPECT_THAT(ErrorOf([&] { std::ignore = client.Stats(); }), unavailable);
  EXPECT_FALSE(client.LocalStats().attached);
}

TEST(NoDaemon, OnPurposeIsQuietAndLeavesARunningDaemonAlone) {
  const TestDaemon daemon;
  const Client observer = daemon.Connect();
  const ScopedVariable mode("SHAPECACHE_NO_DAEMON", "1");

  testing::internal::CaptureStderr();
  const Client client = daemon.Connect(kPatient);
  const Answers answers = Ask(client, 0, 50);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");

  EXPECT_TRUE(AllRight(answers));
  EXPECT_EQ(observer.Stats().clients, 1);
  EXPECT_EQ(observer.Stats().shapes.entries, 0);
  const auto declined = IsError(ErrorCode::kUnavailable, "SHAPECACHE_NO_DAEMON is set");
  EXPECT_THAT(ErrorOf([&] { std::ignore = client.Stats(); }), declined);
  EXPECT_THAT(ErrorOf([&] { std::ignore = daemon.Connect(); }), declined);
}

TEST(NoDaemon, PrivateCacheIsBoundedAndCopiesOutliveTheirPlaceInIt) {
  const TempDir dir;
  const Client client = Client::Connect({.runtime_dir = dir.path()});
  const Answers held = Ask(client, 0, 100);

  Flood(client, 4_MiB);
  const uint64_t small_bytes = client.LocalStats().private_cache_bytes;
  EXPECT_GT(small_bytes, 7_MiB);
  EXPECT_LE(small_bytes, 8_MiB);
  for (int64_t length = 2; length < 14; ++length) {
    client.GetOrCreateTad(Shape::Dense(DType::kFloat32, {1 << 20, length}), {1});
  }

  EXPECT_GT(client.LocalStats().private_cache_bytes, small_bytes + 48_MiB);
  EXPECT_LE(client.LocalStats().private_cache_bytes, small_bytes + 64_MiB);
  EXPECT_NE(Answer(client, 0).address(), held[0].address());
  EXPECT_TRUE(AllRight(held));
}

TEST(StoppedDaemon, HitsGoOnAndMissesWaitOneDeadlineInAll) {
  constexpr milliseconds kDeadline(1000);
  constexpr int kThreads = 3;
  constexpr int kMissesEach = 100;
  TestDaemon daemon;
  Ask(daemon.Connect(), 0, 50);
  const Client client = daemon.Connect({.deadline = kDeadline});
  ASSERT_TRUE(Eventually([&] { return Answer(client, 50).shared(); }));
  const uint64_t earlier = client.LocalStats().fallbacks.timeout;
  daemon.process().Pause();

  const auto start = std::chrono::steady_clock::now();
  std::vector<std::jthread> threads(kThreads);
  for (int i = 0; i < kThreads; ++i) {
    threads[i] = std::jthread([&, i] {
      EXPECT_TRUE(AllRight(Ask(client, 1000 + i * kMissesEach, kMissesEach)));
      EXPECT_TRUE(AllRightAndShared(Ask(client, 0, 50)));
    });
  }
  threads.clear();

  EXPECT_LT(std::chrono::steady_clock::now() - start, kMissesEach / 4 * kDeadline);
  EXPECT_EQ(client.LocalStats().fallbacks.timeout - earlier, kThreads * kMissesEach);

  // The late reply must not be taken for that of a later request, nor stay held.
  daemon.process().Resume();
  EXPECT_TRUE(Eventually([&] { return Answer(client, 60).shared(); }));
  EXPECT_TRUE(AllRight(Ask(client, 60, 20)));
  EXPECT_EQ(daemon.Connect().Stats().memory.held_bytes, 0);
  EXPECT_EQ(client.LocalStats().attachments, 1);
}

TEST(StoppedDaemon, WorkerThatStartsMeanwhileAttachesAfterwards) {
  TestDaemon daemon;
  daemon.process().Pause();
  const Client client = daemon.Connect({.deadline = milliseconds(200)});

  EXPECT_TRUE(AllRight(Ask(client, 0, 50)));
  EXPECT_EQ(client.LocalStats().fallbacks.timeout, 50);

  daemon.process().Resume();
  EXPECT_TRUE(Eventually([&] { return AllRightAndShared(Ask(client, 0, 50)); }));
}

TEST(Warnings, GoToTheHandlerWhichMayUseTheLibraryUntilItIsUnset) {
  const TempDir dir;
  const ClientOptions options{.runtime_dir = dir.path() + "/\n"};
  struct Listener {
    Client client;
    std::vector<std::string> messages;
  } listener{Client::Connect(options)};
  SetWarningHandler(
      [](const char* message, void* context) {
        auto& [client, messages] = *static_cast<Listener*>(context);
        EXPECT_TRUE(Answer(client, 1).right());
        messages.emplace_back(message);
      },
      &listener);

  testing::internal::CaptureStderr();
  EXPECT_TRUE(Answer(listener.client, 0).right());
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  SetWarningHandler(nullptr);
  testing::internal::CaptureStderr();
  EXPECT_TRUE(Answer(Client::Connect(options), 0).right());

  ASSERT_THAT(listener.messages, testing::ElementsAre(HasSubstr("/\\x0a/client.sock")));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "shapecache: " + listener.messages[0] + "\n");
}

}  // namespace
}  // namespace shapecache::test
