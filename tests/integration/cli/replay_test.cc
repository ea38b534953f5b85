#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>

#include "tests/integration/cli/cli.h"

namespace shapecache::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

std::string Trace(const std::string& name) {
  return SHAPECACHE_SOURCE_DIR "/tests/data/traces/" + name + ".keys.jsonl.gz";
}

CliRun ReplayAllFive(const char* workers) {
  const TestDaemon daemon;
  return Cli(daemon, {"replay", Trace("bert_base"), Trace("gpt2_decode"), Trace("resnet50"),
                      Trace("resnet50_channels_last"), Trace("train_bert_mini"), "--json",
                      "--no-sizing", "--workers", workers});
}

class CliReplay : public testing::Test {
 protected:
  std::string Keys(const std::string& lines) {
    std::string path = dir_.path() + "/own.keys.jsonl";
    std::ofstream(path) << lines;
    return path;
  }

  // Returns once both workers are attached.
  Process StartEndlessReplay(const TestDaemon& daemon) {
    Process replay = Process::Spawn(CliCommand(daemon, {"replay", Keys(NumberedKeys(1000)),
                                                        "--workers=2", "--repeat=1000000000"}),
                                    log_);
    CliRun clients;
    EXPECT_TRUE(Eventually([&] {
      clients = Cli(daemon, {"clients", "--json"});
      return clients.Size("/clients") == 2 && clients.out.find("\"replay\"") == std::string::npos;
    }));
    workers_ = {static_cast<pid_t>(clients.Integer("/clients/0/pid")),
                static_cast<pid_t>(clients.Integer("/clients/1/pid"))};
    return replay;
  }

  [[nodiscard]] bool WorkersAreGone() const {
    return kill(workers_[0], 0) != 0 && kill(workers_[1], 0) != 0;
  }

  const TempDir dir_;
  const std::string log_ = dir_.path() + "/log";
  std::vector<pid_t> workers_;
};

TEST_F(CliReplay, FourWorkersShareOnePoolOfAllFiveTraces) {
  const CliRun run = ReplayAllFive("4");
  EXPECT_THAT(run, Prints(testing::_));
  EXPECT_EQ(run.Integer("/lookups"), 4 * 3'031'717);
  EXPECT_EQ(run.Integer("/wrong_answers"), 0);
  EXPECT_EQ(run.Integer("/checked_answers"), 4 * (21'582 + 5'908));
  EXPECT_EQ(run.Integer("/fallbacks"), 0);
  EXPECT_EQ(run.Integer("/tads/entries"), 5'908);
  EXPECT_LE(run.Integer("/tads/bytes"), 60'000'000);
  EXPECT_GT(run.Real("/hit_ratio"), 0.99);
  EXPECT_GT(run.Integer("/private_bytes"), 4 * 117'000'000);
}

TEST_F(CliReplay, OneWorkerNeedsAtMost60MBOfTables) {
  const CliRun run = ReplayAllFive("1");
  EXPECT_EQ(run.status, 0);
  EXPECT_EQ(run.Integer("/tads/entries"), 5'908);
  EXPECT_LE(run.Integer("/tads/bytes"), 60'000'000);
}

TEST_F(CliReplay, CountsOneKeyInManySpellingsOnce) {
  const TestDaemon daemon;
  const std::string keys = Keys(R"({"dtype":"int8","shape":[4,3],"strides":[-3,1],"dims":[-1]}
{"dtype":"INT8","shape":[4,3],"strides":[-3,1],"dims":[1,1]}
{"dtype":"int8","shape":[3]}
{"dtype":"int8","shape":[2,0],"dims":[1]}
{"dtype":"int8","shape":[2,0],"dims":[0]}
{"dtype":"int8","shape":[],"dims":[]})");
  const CliRun run = Cli(daemon, {"replay", keys, "--workers=1", "--repeat=2", "--json"});
  EXPECT_EQ(run.status, 0);
  EXPECT_EQ(run.Json("/distinct"), R"({"shapes":1,"tads":4})");
  EXPECT_EQ(run.Integer("/lookups"), 12);
  EXPECT_EQ(run.Integer("/hits"), 8);
  EXPECT_EQ(run.Integer("/private_bytes"), 8 * ((4 + 2 + 0 + 1) + 4 * 6));
  EXPECT_THAT(Cli(daemon, {"replay", Keys("\n")}), Fails(2, "no request"));
}

TEST_F(CliReplay, AFullPoolGivesFallbacksAndRightAnswers) {
  const TestDaemon daemon({.memory_limit = 1_MiB});
  const std::string keys = Keys(R"({"dtype":"int8","shape":[200000,3],"dims":[1]})");
  EXPECT_THAT(Cli(daemon, {"replay", keys, "--workers=2"}).out,
              AllOf(ContainsRegex("fallbacks +2\n"), ContainsRegex("wrong answers +0 of 2")));
}

TEST_F(CliReplay, RecommendsALimitAtWhichEveryLookupHitsAlsoAfterARestart) {
  const TestDaemon roomy({.memory_limit = 4096_MiB});
  const std::string trace =
      SHAPECACHE_SOURCE_DIR "/tests/data/nd4j-traces/dl4j_score.keys.jsonl.gz";
  const CliRun run = Cli(roomy, {"replay", trace, "--workers=1", "--json"});
  ASSERT_THAT(run, Prints(testing::_));
  const uint64_t limit = run.Integer("/sizing/recommended_limit_bytes");
  EXPECT_GE(run.Size("/sizing/trials"), 3);
  EXPECT_LT(run.Real("/sizing/trials/0/hit_ratio"), 1);

  for (const uint64_t tried : {limit, limit / 2}) {
    const std::string state = dir_.path() + "/state";
    TestDaemon daemon({.memory_limit = tried, .flags = {"--state-file=" + state}});
    const Arguments replay = {"replay",     trace,    "--workers=1",
                              "--repeat=2", "--json", "--no-sizing"};
    Cli(daemon, replay);
    daemon.Stop();
    daemon.Start();
    ASSERT_TRUE(daemon.Logs("loaded "));
    EXPECT_EQ(Cli(daemon, replay).Real("/hit_ratio") == 1, tried == limit);
  }
  EXPECT_THAT(Cli(roomy, {"replay", Keys(NumberedKeys(10))}),
              Prints(HasSubstr("--memory-limit 256KiB")));
}

struct Mapping {
  uint64_t start = 0;
  std::string inode;
};

// The mapping of the process that has `address` in it, or else that of the file `inode`.
Mapping FindMapping(pid_t pid, uint64_t address, const std::string& inode) {
  std::istringstream maps(ReadFile("/proc/" + std::to_string(pid) + "/maps"));
  for (std::string line; std::getline(maps, line);) {
    Mapping mapping;
    uint64_t end = 0;
    char dash = 0;
    std::string skip;
    std::istringstream(line) >> std::hex >> mapping.start >> dash >> end >> skip >> skip >> skip >>
        mapping.inode;
    if ((address >= mapping.start && address < end) || mapping.inode == inode) return mapping;
  }
  throw std::runtime_error("no such mapping");
}

TEST_F(CliReplay, OneWrongOffsetInTheMiddleOfATableFailsIt) {
  TestDaemon daemon;
  const TadRef pack = daemon.Connect().GetOrCreateTad(Shape::Dense(DType::kInt8, {1000, 3}), {1});
  // Stands in for a bug in the daemon, the arena's only writer.
  const auto address = reinterpret_cast<uint64_t>(&pack.offsets()[500]);
  const Mapping here = FindMapping(getpid(), address, "");
  const Mapping there = FindMapping(daemon.process().pid(), 0, here.inode);
  std::fstream memory("/proc/" + std::to_string(daemon.process().pid()) + "/mem");
  if (!memory) GTEST_SKIP() << "this system does not let a test debug its own child";
  memory.seekp(static_cast<std::streamoff>(there.start + address - here.start)).put(1).flush();
  ASSERT_NE(pack.offsets()[500], 1500);

  const std::string keys = Keys(R"({"dtype":"int8","shape":[1000,3],"dims":[1]})");
  const CliRun run = Cli(daemon, {"replay", keys, "--workers=2", "--json"});

  EXPECT_THAT(run, Fails(1, R"(wrong answer for {"words":[2,1000,3,)"));
  EXPECT_EQ(run.Integer("/wrong_answers"), 2);
}

TEST_F(CliReplay, ADeadWorkerFailsIt) {
  const TestDaemon daemon;
  Process replay = StartEndlessReplay(daemon);
  ASSERT_GT(workers_[1], 0);
  kill(workers_[1], SIGKILL);
  EXPECT_EQ(replay.Wait(), 1);
  EXPECT_THAT(ReadFile(log_), HasSubstr(std::to_string(workers_[1]) + ") was killed by signal 9"));
  EXPECT_TRUE(WorkersAreGone());
}

TEST_F(CliReplay, StillReportsWhenTheDaemonGoesAway) {
  TestDaemon daemon;
  // Each of these misses needs the daemon, so the worker cannot get far ahead of this test.
  Process replay = Process::Spawn(
      CliCommand(daemon, {"replay", Keys(NumberedKeys(50000)), "--workers=1"}), log_);
  const Client client = daemon.Connect();
  ASSERT_TRUE(Eventually([&] { return client.Stats().shapes.entries > 0; }));
  daemon.Kill();
  EXPECT_EQ(replay.Wait(), 3);
  EXPECT_THAT(ReadFile(log_), AllOf(ContainsRegex("wrong answers +0 of 50,000"),
                                    ContainsRegex("fallbacks +[1-9]")));
}

TEST_F(CliReplay, NoWorkerOutlivesIt) {
  const TestDaemon daemon;
  Process interrupted = StartEndlessReplay(daemon);
  interrupted.Signal(SIGTERM);
  EXPECT_EQ(interrupted.Wait(), 128 + SIGTERM);
  EXPECT_TRUE(WorkersAreGone());
  EXPECT_EQ(ReadFile(log_), "");

  const auto none_attached = [&] {
    return Cli(daemon, {"clients", "--json"}).Size("/clients") == 0;
  };
  ASSERT_TRUE(Eventually(none_attached));
  StartEndlessReplay(daemon).Signal(SIGKILL);
  EXPECT_TRUE(Eventually(none_attached));
}

TEST_F(CliReplay, ComparePrivateCountsASharedTableOnceAndPrivateOnesEach) {
  const TestDaemon daemon;
  // Four packs with one table of 16 MB.
  std::string lines;
  for (const std::string dtype : {"int8", "int16", "int32", "int64"}) {
    lines += R"({"shape":[2000000,3],"dims":[1],"dtype":")" + dtype + "\"}\n";
  }
  const CliRun run =
      Cli(daemon, {"replay", Keys(lines), "--workers=4", "--compare-private", "--json"});

  EXPECT_THAT(run, Prints(testing::_));
  EXPECT_GE(run.Integer("/pss/private_bytes"), 4 * 4 * 16'000'000);
  EXPECT_GE(run.Integer("/pss/shared_workers_bytes"), 16'000'000 * 4 / 5);
  EXPECT_EQ(run.Integer("/pss/shared_bytes"),
            run.Integer("/pss/daemon_bytes") + run.Integer("/pss/shared_workers_bytes"));
  EXPECT_GT(run.Real("/pss/ratio"), 1);
  EXPECT_LE(run.Integer("/pss/break_even_workers"), 4);
}

TEST_F(CliReplay, ComparePrivateSaysWhenTheDaemonIsNotWorthIt) {
  const TestDaemon daemon;
  EXPECT_THAT(Cli(daemon, {"replay", Keys(NumberedKeys(3)), "--workers=1", "--compare-private"}),
              Prints(AllOf(HasSubstr("times more memory"), HasSubstr("costs more than it saves"))));
  const std::string huge = Keys(R"({"dtype":"int8","shape":[268435456,1],"dims":[1]})");
  EXPECT_THAT(Cli(daemon, {"replay", huge, "--workers=1024", "--compare-private"}),
              Fails(2, "fewer --workers"));
}

TEST_F(CliReplay, ComparePrivateSaysWhenItCannotReadTheDaemon) {
  if (geteuid() != 0) GTEST_SKIP() << "needs root, to have less privilege than the daemon";
  const TestDaemon daemon;
  // The one capability that it keeps lets it reach the CLI below another user's closed home.
  const CliRun run =
      InShell(R"(setpriv --bounding-set=-all,+dac_read_search "$@")",
              CliCommand(daemon, {"replay", Keys(NumberedKeys(3)), "--compare-private"}));
  EXPECT_THAT(run, Prints(HasSubstr("The daemon's PSS cannot be read")));
}

}  // namespace
}  // namespace shapecache::test
