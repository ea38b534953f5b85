// --state-file: warm restarts, and what must never be lost.
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <set>

#include "tests/fault/probes.h"
#include "tests/integration/cli/cli.h"
#include "tests/support/harness.h"
#include "tests/support/kill_at_step.h"

namespace shapecache::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr int kManyKeys = kSanitized ? 150'000 : 1'000'000;

class StateFile : public testing::Test {
 protected:
  [[nodiscard]] DaemonOptions Options(const Strings& flags = {}, uint64_t limit = 256_MiB) const {
    return {.memory_limit = limit, .flags = Strings{"--state-file=" + path} + flags};
  }
  void Write(const std::string& text) const { std::ofstream(path) << text; }
  [[nodiscard]] size_t SavedKeys() const { return SortedLines(ReadFile(path)).size(); }
  [[nodiscard]] std::set<std::string> Files() const {
    std::set<std::string> names;
    for (const auto& entry : fs::directory_iterator(dir.path())) {
      names.insert(entry.path().filename());
    }
    return names;
  }

  const TempDir dir;
  std::string path = dir.path() + "/keys";
};

Arguments ReplayOfAllTraces() {
  Arguments replay = {"replay", "--no-sizing", "--json", "--workers=1"};
  for (const auto& entry : fs::directory_iterator(SHAPECACHE_SOURCE_DIR "/tests/data/traces")) {
    if (entry.path().string().ends_with(".keys.jsonl.gz")) replay.push_back(entry.path());
  }
  return replay;
}

TEST_F(StateFile, AfterACleanStopTheFirstReplayHitsAndNoMissIsCounted) {
  path += ".gz";
  TestDaemon daemon(Options());
  EXPECT_THAT(daemon.log(), Not(HasSubstr(path + " is damaged")));
  ASSERT_LT(Cli(daemon, ReplayOfAllTraces()).Real("/hit_ratio"), 0.999);
  ASSERT_EQ(daemon.Stop(), 0);
  EXPECT_EQ(fs::status(path).permissions(), static_cast<fs::perms>(0600));

  daemon.Start();
  ASSERT_TRUE(daemon.Logs("loaded "));

  EXPECT_EQ(Cli(daemon, ReplayOfAllTraces()).Real("/hit_ratio"), 1);
  const Stats stats = daemon.Connect().Stats();
  EXPECT_EQ(stats.shapes.misses + stats.tads.misses, 0);
}

TEST_F(StateFile, AfterAKillThatFollowsAPeriodicSaveTheFirstReplayHits) {
  TestDaemon daemon(Options({"--state-interval=0.05"}));
  ASSERT_EQ(Cli(daemon, ReplayOfAllTraces()).status, 0);
  const Stats stats = daemon.Connect().Stats();
  ASSERT_TRUE(Eventually([&] { return SavedKeys() == stats.shapes.entries + stats.tads.entries; }));
  daemon.Kill();

  daemon.Start();
  ASSERT_TRUE(daemon.Logs("loaded "));

  EXPECT_EQ(Cli(daemon, ReplayOfAllTraces()).Real("/hit_ratio"), 1);
}

TEST_F(StateFile, HasTheHottestFirstAlsoAfterARestartInWhichNobodyAsked) {
  {
    TestDaemon daemon(Options());
    daemon.Flood(1_MiB);
    const Client client = daemon.Connect();
    for (int i = 0; i < 2000; ++i) client.GetOrCreate(NumberedShape(i % 1000));
    daemon.Flood(1_MiB);
    daemon.Stop();
    daemon.Start();
    ASSERT_TRUE(daemon.Logs("loaded "));
    daemon.Stop();
  }
  const TestDaemon smaller(Options({}, 256_KiB));
  ASSERT_TRUE(smaller.Logs("no room for the others"));

  const Client client = smaller.Connect();
  for (int i = 0; i < 1000; ++i) ASSERT_TRUE(client.Exists(NumberedShape(i))) << i;
  EXPECT_EQ(client.Stats().shapes.evictions, 0);
}

TEST_F(StateFile, AMillionKeysLoadWhileMissesAreServedAndThePoolIsResized) {
  Write(NumberedKeys(kManyKeys));
  TestDaemon daemon(Options());
  const Client client = daemon.Connect();

  EXPECT_TRUE(client.GetOrCreate(NumberedShape(0)).is_shared());
  EXPECT_LT(client.Stats().shapes.entries, kManyKeys);
  EXPECT_EQ(Cli(daemon, {"stats", "--json"}).Json("/loading"), "true");
  EXPECT_EQ(Cli(daemon, {"resize", "200MiB"}).status, 0);

  ASSERT_TRUE(Eventually([&] {
    return Cli(daemon, {"stats", "--json"}).Json("/loading") == "false";
  }));
  EXPECT_EQ(client.Stats().shapes.entries, kManyKeys + 1);
  EXPECT_EQ(client.Stats().shapes.misses, 1);
}

TEST_F(StateFile, AStopDuringLoadingLeavesItAsItWas) {
  const std::string keys = NumberedKeys(kManyKeys);
  Write(keys);
  TestDaemon daemon(Options({"--state-interval=0.01"}));
  ASSERT_TRUE(Eventually([&] { return daemon.Connect().Stats().shapes.entries > 10'000; }));

  EXPECT_EQ(daemon.Stop(), 0);

  EXPECT_THAT(daemon.log(), HasSubstr("stays as it is"));
  EXPECT_TRUE(ReadFile(path) == keys);
}

TEST_F(StateFile, ADamagedOneGivesItsGoodLinesAndIsKept) {
  const std::string damaged = "\x1b[2Jnot json\n" + NumberedKeys(3) + R"({"dtype":"in)";
  Write(damaged);
  TestDaemon daemon(Options());
  ASSERT_TRUE(daemon.Logs("loaded 3 keys"));
  EXPECT_THAT(daemon.log(), testing::ContainsRegex("warning .*is damaged.*bad lines: 2.*line 1: "));
  EXPECT_THAT(daemon.log(), Not(HasSubstr("\x1b")));

  daemon.Stop();

  EXPECT_EQ(SavedKeys(), 3);
  EXPECT_EQ(ReadFile(path + ".damaged"), damaged);
}

TEST_F(StateFile, ATruncatedGzipGivesTheKeysBeforeTheCut) {
  Write(NumberedKeys(20'000));
  ASSERT_EQ(RunProgram({"gzip", path}).status, 0);
  path += ".gz";
  fs::resize_file(path, fs::file_size(path) / 2);

  const TestDaemon daemon(Options());

  ASSERT_TRUE(daemon.Logs("loaded "));
  EXPECT_THAT(daemon.log(), HasSubstr("is damaged"));
  EXPECT_GT(daemon.Connect().Stats().shapes.entries, 5000);
}

TEST_F(StateFile, ThatIsALinkToAFileYetToBeMadeIsSavedThere) {
  fs::create_directory(dir.path() + "/volume");
  fs::create_symlink("volume/saved", path);
  TestDaemon daemon(Options());
  daemon.Connect().GetOrCreate(NumberedShape(0));

  daemon.Stop();

  EXPECT_TRUE(fs::is_symlink(path));
  EXPECT_EQ(SavedKeys(), 1);
  fs::remove_all(dir.path() + "/volume");
  EXPECT_THROW(daemon.Start(), std::runtime_error);
  EXPECT_THAT(daemon.log(), HasSubstr("cannot use its directory"));
}

TEST_F(StateFile, ThatIsRemovedDuringLoadingIsSavedAnew) {
  Write(NumberedKeys(kManyKeys));
  TestDaemon daemon(Options());
  fs::remove(path);
  ASSERT_EQ(Cli(daemon, {"resize", "64MiB"}).status, 0);
  ASSERT_TRUE(Eventually([&] {
    return Cli(daemon, {"stats", "--json"}).Json("/loading") == "false";
  }));
  daemon.Connect().GetOrCreate(NumberedShape(0));

  daemon.Stop();

  EXPECT_GT(SavedKeys(), 0);
}

TEST_F(StateFile, ThatCannotBeOpenedForAWhileIsLoadedOnceItCan) {
  Write(NumberedKeys(kManyKeys));
  const TestDaemon daemon(Options());
  const auto replace_by_link_to = [&](const std::string& name) {
    fs::create_symlink(name, path + ".new");
    fs::rename(path + ".new", path);
  };
  replace_by_link_to("keys");
  ASSERT_EQ(Cli(daemon, {"resize", "64MiB"}).status, 0);
  ASSERT_TRUE(daemon.Logs("it is not saved either until it can be loaded"));
  EXPECT_THAT(Cli(daemon, {"export", path}), Fails(2, "symbolic links"));

  std::ofstream(dir.path() + "/few") << NumberedKeys(3);
  replace_by_link_to("few");

  EXPECT_TRUE(daemon.Logs("loaded 3 keys"));
}

TEST_F(StateFile, AFullDiskLeavesItAsItWasUntilThereIsRoom) {
  const std::string keys = NumberedKeys(100);
  Write(keys);
  TestDaemon daemon(Options({"--state-interval=0.01"}));
  const Client client = daemon.Connect();
  ASSERT_TRUE(daemon.Logs("loaded 100 keys"));
  rlimit room{.rlim_cur = 16_KiB, .rlim_max = RLIM_INFINITY};
  ASSERT_EQ(prlimit(daemon.process().pid(), RLIMIT_FSIZE, &room, &room), 0);

  Flood(client, 256_KiB);

  ASSERT_TRUE(daemon.Logs("warning the state file stays as it was: cannot write " + path));
  EXPECT_GE(SavedKeys(), 100);
  EXPECT_EQ(ReadFile(path).back(), '\n');
  ASSERT_EQ(prlimit(daemon.process().pid(), RLIMIT_FSIZE, &room, nullptr), 0);
  EXPECT_TRUE(Eventually([&] { return SavedKeys() == client.Stats().shapes.entries; }));
  daemon.Stop();
  EXPECT_THAT(Files(), ElementsAre("keys"));
}

TEST_F(StateFile, AKillAtAnyStepOfSavingLeavesTheOldFileOrTheWholeNewOne) {
  const std::string old_keys = NumberedKeys(300);
  std::map<std::string, int> outcomes;
  Write(old_keys);
  TestDaemon daemon(Options({}, 1_MiB));
  bool killed = true;
  for (int step = 1; killed; ++step) {
    ASSERT_TRUE(daemon.Logs("loaded 300 keys"));
    const Client client = daemon.Connect();
    for (int i = 0; i < 300; ++i) client.GetOrCreate(NumberedShape(i));
    const std::set<std::string> files = Files();

    killed = KillAtStep(
        daemon.process(), step, [&] { daemon.process().Signal(SIGTERM); },
        [&] { return daemon.log().find("saved 600 keys") != std::string::npos; });

    const bool is_old = ReadFile(path) == old_keys;
    ASSERT_TRUE(is_old || SavedKeys() == 600) << "step " << step;
    ASSERT_LE(Files().size(), is_old ? 2 : 1) << "step " << step;
    ++outcomes[!is_old ? "new" : Files() == files ? "old" : "old, beside a draft"];
    Write(old_keys);
    daemon.Start();
  }
  EXPECT_THAT(outcomes, testing::SizeIs(3)) << testing::PrintToString(outcomes);
}

TEST_F(StateFile, OneThatCouldNeverWorkStopsTheStart) {
  const auto start = [&](const std::string& flag) {
    return CliRun{RunProgram({ProgramPath("shapecached"), "--metrics-listen=off",
                              "--runtime-dir=" + dir.path() + "/run", flag})};
  };
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  EXPECT_THAT(start("--state-file=" + path), Fails(2, "not a regular file"));
  EXPECT_THAT(start("--state-file=" + dir.path()), Fails(2, "not a regular file"));
  EXPECT_THAT(start("--state-file=" + dir.path() + "/absent/keys"),
              Fails(2, "cannot use its directory"));
  EXPECT_THAT(start("--state-interval=soon"), Fails(2, "not a number of seconds"));
}

TEST_F(StateFile, OfTheHostIsNotTouchedByATemporaryDaemon) {
  Write(NumberedKeys(3));
  const CliRun run = Cli({"run", "--", ProgramPath("shapecache"), "stats", "--json"},
                         {"SHAPECACHE_STATE_FILE=" + path, "SHAPECACHE_LOG_FORMAT=json",
                          "SHAPECACHE_RUNTIME_DIR=" + dir.path() + "/none"});
  EXPECT_EQ(run.Integer("/shapes/entries"), 0);
  EXPECT_EQ(run.Json("/loading"), "false");
}

TEST_F(StateFile, PreloadCountsNoMissEither) {
  Write(NumberedKeys(10) + NumberedKeys(10) + R"({"dtype":"int8","shape":[4,3],"dims":[1]})");
  const Stats stats = TestDaemon({.flags = {"--preload=" + path}}).Connect().Stats();
  EXPECT_EQ(stats.shapes.entries + stats.tads.entries, 12);
  EXPECT_EQ(stats.shapes.misses + stats.tads.misses + stats.shapes.hits, 0);
}

}  // namespace
}  // namespace shapecache::test
