// `resize` and `clear --release`, under real workers.
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "tests/fault/probes.h"
#include "tests/fault/workload.h"
#include "tests/integration/cli/cli.h"
#include "tests/support/harness.h"
#include "tests/support/kill_at_step.h"

namespace shapecache::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

const std::string kTraces = SHAPECACHE_SOURCE_DIR "/tests/data/traces/";

void Resize(const TestDaemon& daemon, const std::string& size) {
  ASSERT_THAT(Cli(daemon, {"resize", size}), Prints(HasSubstr("new pool")));
}

CliRun StatsOf(const TestDaemon& daemon) { return Cli(daemon, {"stats", "--json"}); }

TEST(Resize, UpKeepsEveryEntryAndEveryHandleAndCarriesTheCountersOn) {
  const TestDaemon daemon({.memory_limit = 1_MiB});
  const Client client = daemon.Connect();
  daemon.Churn(2_MiB);
  const Answers held = Ask(client, 0, 50);
  Cli(daemon, {"clear"});
  Ask(client, 0, 200);
  const Stats before = client.Stats();
  const std::vector<std::string> keys = SortedLines(Cli(daemon, {"export"}).out);
  ASSERT_GT(before.shapes.evictions, 0);

  const CliRun resize = Cli(daemon, {"resize", "8MiB", "--json"});

  EXPECT_EQ(resize.Integer("/before/limit_bytes"), 1_MiB);
  EXPECT_EQ(resize.Integer("/after/limit_bytes"), 8_MiB);
  EXPECT_EQ(resize.Integer("/after/entries"), keys.size());
  const Stats after = client.Stats();
  EXPECT_EQ(after.memory.limit_bytes, 8_MiB);
  EXPECT_EQ(after.shapes, before.shapes);
  EXPECT_EQ(std::tie(after.tads.hits, after.tads.misses, after.tads.peak_entries),
            std::tie(before.tads.hits, before.tads.misses, before.tads.peak_entries));
  EXPECT_EQ(SortedLines(Cli(daemon, {"export"}).out), keys);

  EXPECT_TRUE(AllRightAndShared(Ask(client, 0, 200)));
  EXPECT_EQ(client.Stats().shapes.misses, before.shapes.misses);
  daemon.Churn(16_MiB);
  EXPECT_TRUE(AllRightAndShared(held));
}

TEST(Resize, DownKeepsWhatIsUsedOrHeldAndFillsThePool) {
  const TestDaemon daemon({.memory_limit = 16_MiB});
  const Client client = daemon.Connect();
  daemon.Flood(2_MiB);
  for (int use = 0; use < 2; ++use) {
    for (int i = 0; i < 1000; ++i) client.GetOrCreate(NumberedShape(i));
  }
  const ShapeRef held = client.GetOrCreate(NumberedShape(1000));
  daemon.Flood(2_MiB);

  Resize(daemon, "512KiB");
  Resize(daemon, "256KiB");

  for (int i = 0; i < 1000; ++i) ASSERT_TRUE(client.Exists(NumberedShape(i))) << i;
  EXPECT_TRUE(client.Exists(held));
  const Stats stats = client.Stats();
  EXPECT_THAT(stats.memory.used_bytes, AllOf(testing::Gt(200_KiB), testing::Le(256_KiB)));
  EXPECT_EQ(stats.shapes.evictions, 0);
}

TEST(Resize, DownPassesOverATableThatNoLongerFits) {
  const TestDaemon daemon;
  const Client client = daemon.Connect();
  const TadRef large = Table(client, 8_MiB, 3);
  Ask(client, 0, 50);
  const uint64_t packs = client.Stats().tads.entries;

  Resize(daemon, "1MiB");

  EXPECT_EQ(client.Stats().tads.entries, packs - 1);
  EXPECT_EQ(large.offsets().back(), 3 * (large.count() - 1));
}

TEST(Resize, DownKeepsShapesThatAreInUseBeforeTablesThatAre) {
  const TestDaemon daemon;
  const Client client = daemon.Connect();
  for (int use = 0; use < 2; ++use) {
    for (int64_t width = 3; width < 200; ++width) Table(client, 8_KiB, width);
    for (int i = 0; i < 3000; ++i) client.GetOrCreate(NumberedShape(i));
  }

  Resize(daemon, "1MiB");

  for (int i = 0; i < 3000; ++i) ASSERT_TRUE(client.Exists(NumberedShape(i))) << i;
  EXPECT_GT(client.Stats().tads.entries, 50);
}

TEST(Resize, KeepsPacksOnOneTableAlsoIfTheShortestIsTheHottest) {
  const TestDaemon daemon({.memory_limit = 10_MiB});
  const Client client = daemon.Connect();
  for (uint64_t length = 128; length >= 64; --length) Table(client, length * 64_KiB, 3);
  Table(client, 4_MiB, 3);
  const CacheStats before = client.Stats().tads;

  Resize(daemon, "10MiB");

  EXPECT_EQ(client.Stats().tads, before);
}

TEST(Resize, DownKeepsHotShortPacksWithoutTheColdLongOnesOfTheirTables) {
  const TestDaemon daemon;
  const Client client = daemon.Connect();
  for (int64_t width = 3; width < 43; ++width) {
    for (const uint64_t bytes : {256_KiB, 72_KiB, 72_KiB}) Table(client, bytes, width);
  }

  Resize(daemon, "4MiB");

  const uint64_t misses = client.Stats().tads.misses;
  for (int64_t width = 3; width < 43; ++width) Table(client, 72_KiB, width);
  EXPECT_EQ(client.Stats().tads.misses, misses);
}

TEST(Resize, AtTheCapOnClientsRefusesNoneThatWasAttached) {
  const TestDaemon daemon({.memory_limit = 64_MiB, .flags = {"--max-clients=1"}});
  const Client client = daemon.Connect();
  std::atomic<int64_t> tables = 0;
  std::jthread filling([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) ASSERT_NO_THROW(Table(client, 24_MiB, 3 + tables++));
  });

  for (int round = 0; round < 10 && !testing::Test::HasFailure(); ++round) {
    Resize(daemon, "64MiB");
    // One request may lose only one connection.
    const int64_t seen = tables;
    ASSERT_TRUE(Eventually([&] { return tables > seen + 1 || testing::Test::HasFailure(); }));
  }
}

TEST(Resize, LeavesTheTracesHitting) {
  const TestDaemon daemon;
  const Arguments replay = {"replay", kTraces + "bert_base.keys.jsonl.gz",
                            kTraces + "resnet50.keys.jsonl.gz", "--no-sizing", "--json"};
  ASSERT_EQ(Cli(daemon, replay).status, 0);
  Resize(daemon, "128MiB");
  EXPECT_EQ(Cli(daemon, replay).Real("/hit_ratio"), 1);
}

TEST(Resize, CountsTheHitsOfAWorkerThatHasNotNoticedIt) {
  const TestDaemon daemon;
  const Client client = daemon.Connect();
  client.GetOrCreate(NumberedShape(0));
  Resize(daemon, "1MiB");

  for (int i = 0; i < 100; ++i) client.GetOrCreate(NumberedShape(0));

  EXPECT_EQ(StatsOf(daemon).Integer("/shapes/hits"), 100);
  EXPECT_EQ(client.Stats().shapes.hits, 100);
}

TEST(Resize, ThatIsOutOfRangeOrCannotBeHadChangesNothing) {
  TestDaemon daemon({.memory_limit = 1_MiB});
  const Client client = daemon.Connect();
  Ask(client, 0, 50);
  const Stats before = client.Stats();
  const auto with_limit = [&](auto resource, uint64_t bytes) {
    rlimit usual{};
    prlimit(daemon.process().pid(), resource, nullptr, &usual);
    const rlimit lowered{bytes, usual.rlim_max};
    prlimit(daemon.process().pid(), resource, &lowered, nullptr);
    CliRun run = Cli(daemon, {"resize", "512MiB"});
    prlimit(daemon.process().pid(), resource, &usual, nullptr);
    return run;
  };

  for (const char* size : {"0", "255KiB", "17179869185", "1TiB"}) {
    EXPECT_THAT(Cli(daemon, {"resize", size}), Fails(2, "out of range: use 256 KiB to 16 GiB"));
  }
  EXPECT_THAT(Cli(daemon, {"resize", "lots"}), Fails(2, "lots"));
  EXPECT_THAT(Cli(daemon, {"resize"}), Fails(2, "size is required"));
  EXPECT_THAT(with_limit(RLIMIT_FSIZE, 64_MiB), Fails(4, "ulimit -f"));
  if (!kSanitized) {
    const auto mapped = static_cast<uint64_t>(
        std::stoll(ReadFile("/proc/" + std::to_string(daemon.process().pid()) + "/statm")));
    EXPECT_THAT(with_limit(RLIMIT_AS, mapped * getpagesize() + 400_MiB), Fails(4, "ulimit -v"));
  }

  EXPECT_EQ(client.Stats(), before);
  EXPECT_EQ(client.LocalStats().attachments, 1);
  EXPECT_EQ(StatsOf(daemon).Integer("/resizes"), 0);
}

TEST(Resize, IsOnlyForThoseWhoMayClear) {
  const TestDaemon closed({.flags = {"--grpc-listen=127.0.0.1:0"}});
  const TestDaemon open({.flags = {"--grpc-listen=127.0.0.1:0", "--allow-clear-by-anyone"}});
  const auto resize = [](const TestDaemon& daemon) {
    return Cli({"resize", "1MiB", "--timeout=60", "--target", TcpAddress(daemon)});
  };
  EXPECT_THAT(resize(closed), Fails(3, "may clear or resize"));
  EXPECT_THAT(closed.log(), ContainsRegex("warning denied Resize to ipv.*127.0.0.1"));
  EXPECT_EQ(resize(open).status, 0);
  EXPECT_THAT(open.log(),
              ContainsRegex("resized the pool from 256 MiB to 1 MiB.* for ipv.*127.0.0.1"));
}

TEST(Resize, ShowsWhoKeepsTheOldPoolUntilTheyMoveOn) {
  const TestDaemon daemon;
  const Client idle = daemon.Connect({.name = "idle", .deadline = std::chrono::minutes(1)});
  TadRef large = Table(idle, 8_MiB, 3);
  const Answer small(idle, 0);
  Resize(daemon, "1MiB");

  CliRun clients = Cli(daemon, {"clients", "--json"});
  EXPECT_EQ(clients.Json("/clients/0/on_old_pool"), "true");
  EXPECT_GT(clients.Integer("/clients/0/old_arena_bytes"), 8_MiB);
  EXPECT_EQ(StatsOf(daemon).Integer("/old_arena_bytes"),
            clients.Integer("/clients/0/old_arena_bytes"));
  EXPECT_THAT(Cli(daemon, {"clients"}).out,
              ContainsRegex("OLD ARENAS.*MiB +idle \\(on an old pool\\)"));

  ASSERT_EQ(idle.Stats().clients, 1);
  clients = Cli(daemon, {"clients", "--json"});
  EXPECT_EQ(clients.Size("/clients"), 1);
  EXPECT_EQ(clients.Json("/clients/0/on_old_pool"), "false");
  EXPECT_GT(clients.Integer("/clients/0/old_arena_bytes"), 8_MiB);

  large = {};
  EXPECT_TRUE(Eventually(
      [&] { return StatsOf(daemon).Integer("/old_arena_bytes") < std::int64_t{64_KiB}; }));
  EXPECT_TRUE(small.right());
}

TEST(Resize, ClearWithReleaseReturnsTheMemoryAndKeepsWhatIsHeld) {
  TestDaemon daemon({.memory_limit = 64_MiB});
  const int64_t other_arenas = MappedArenas(getpid());
  const Client client = daemon.Connect();
  const Answers held = Ask(client, 0, 5);
  for (int64_t width = 3; width < 11; ++width) Table(client, 4_MiB, width);
  const int64_t full = ResidentBytes(daemon.process().pid());

  const CliRun clear = Cli(daemon, {"clear", "--release", "--json"});

  EXPECT_EQ(clear.Integer("/tads/dropped"), 8);
  EXPECT_GT(clear.Integer("/release/before/resident_bytes"), 32_MiB);
  EXPECT_LT(clear.Integer("/release/after/resident_bytes"), 2_MiB);
  EXPECT_EQ(clear.Integer("/release/after/entries"),
            clear.Integer("/shapes/kept") + clear.Integer("/tads/kept"));
  EXPECT_EQ(client.Stats().memory.limit_bytes, 64_MiB);
  EXPECT_TRUE(AllRightAndShared(held));
  EXPECT_EQ(MappedArenas(getpid()) - other_arenas, 1);
  EXPECT_TRUE(Eventually([&] { return MappedArenas(daemon.process().pid()) == 1; }));
  if (!kSanitized) {
    EXPECT_GT(full - ResidentBytes(daemon.process().pid()), 28_MiB);
  }
}

TEST(Resize, ManyOfThemGiveNoWrongAnswerRefuseNoKeyAndLeaveNothingBehind) {
  TestDaemon daemon({.memory_limit = 1_MiB, .metrics_listen = "127.0.0.1:0"});
  const pid_t pid = daemon.process().pid();
  const int64_t descriptors = OpenDescriptors(pid);
  const Shared<std::atomic<bool>> stop;
  const int64_t other_arenas = MappedArenas(getpid());
  const auto work = [&](bool async_misses) {
    const Client client =
        daemon.Connect({.deadline = std::chrono::minutes(1), .async_misses = async_misses});
    Answers kept;
    for (int64_t first = 0; !*stop; first = (first + 37) % 20'000) {
      const Answers answers = Ask(client, first, 50);
      if (first % 11 == 0) kept.push_back(answers[0]);
      if (kept.size() > 20) kept.erase(kept.begin());
      const auto child = [&] {
        return AllRight(Ask(client, first + 50, 20)) && AllRight(answers) ? 0 : 1;
      };
      if (!AllRight(answers) || !AllRight(kept) ||
          (first % 5 == 0 && Process::Fork(child).Wait() != 0)) {
        return 1;
      }
    }
    // Also the pools whose end met a fork must be gone.
    const auto moved_on = [&] {
      return client.Stats().clients > 0 && MappedArenas(getpid()) == other_arenas + 1;
    };
    if (!Eventually(moved_on)) return 2;
    return client.LocalStats().fallbacks.exhausted == 0 ? 0 : 3;
  };
  std::array workers = {Process::Fork([&] { return work(false); }),
                        Process::Fork([&] { return work(true); })};

  std::map<std::string, double> last = Scrape(daemon);
  for (int round = 0; round < 30; ++round) {
    Resize(daemon, round % 2 == 0 ? "4MiB" : "1MiB");
    const std::map<std::string, double> now = Scrape(daemon);
    for (const auto& [name, value] : last) {
      if (name.find("_total") == std::string::npos && name.find("_peak_") == std::string::npos) {
        continue;
      }
      EXPECT_GE(now.at(name), value) << name;
    }
    last = now;
  }
  *stop = true;

  for (Process& worker : workers) EXPECT_EQ(worker.Wait(), 0);
  EXPECT_EQ(last.at("shapecache_resizes_total"), 30);
  EXPECT_TRUE(
      Eventually([&] { return MappedArenas(pid) == 1 && OpenDescriptors(pid) <= descriptors; }));
}

TEST(Resize, AKillAtAnyStepLeavesHandlesValidAndTheNextDaemonServing) {
  TestDaemon daemon({.memory_limit = 1_MiB});
  const Client client = daemon.Connect();
  int kills = 0;
  int kills_after_the_switch = 0;
  bool killed = true;
  // The number of steps varies a little, so a pass can end before it has met the last ones.
  for (int step = 1; killed || kills_after_the_switch == 0;
       step = killed ? step + 1 : std::max(step - 5, 1)) {
    ASSERT_EQ(client.Stats().memory.limit_bytes, 1_MiB);
    const Answers held = Ask(client, 0, 100);
    Process resize;
    killed = KillAtStep(
        daemon.process(), step,
        [&] {
          resize = Process::Spawn(CliCommand(daemon, Arguments{"resize", "2MiB"}), "/dev/null");
        },
        [&] { return !resize.running(); });
    resize.Wait();
    kills += killed ? 1 : 0;
    if (killed && daemon.log().find("resized") != std::string::npos) ++kills_after_the_switch;
    if (!killed) {
      ASSERT_EQ(resize.Wait(), 0);
    }

    ASSERT_TRUE(AllRightAndShared(Ask(client, 0, 100)));
    daemon.Start();
    ASSERT_TRUE(AllRightAndShared(Ask(client, 100, 20)));
    ASSERT_TRUE(AllRightAndShared(held));
  }
  EXPECT_GE(kills, 20);
}

}  // namespace
}  // namespace shapecache::test
