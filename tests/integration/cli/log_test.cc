// What the daemon tells its operator: the log, the probes and its own footprint.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <ctime>

#include "tests/fault/probes.h"
#include "tests/integration/cli/cli.h"
#include "tests/support/harness.h"

namespace shapecache::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::StartsWith;

int64_t LinesWith(const std::string& log, const std::string& text) {
  return std::ranges::count_if(SortedLines(log), [&](const std::string& line) {
    return line.find(text) != std::string::npos;
  });
}

TEST(Log, HasFewWarningsForManyRefusedKeysAndClients) {
  const TestDaemon daemon(
      {.memory_limit = 256_KiB, .flags = {"--max-clients=1", "--log-level=debug"}});
  const Client client = daemon.Connect();
  for (int i = 0; i < 200; ++i) {
    EXPECT_THROW(client.GetOrCreateTad(Shape::Dense(DType::kInt8, {100'000, 3}), {1}), Error);
    EXPECT_THROW(static_cast<void>(daemon.Connect()), Error);
  }
  for (const std::string text : {" the pool has no room for", " refused \""}) {
    EXPECT_EQ(LinesWith(daemon.log(), text), 200);
    EXPECT_THAT(LinesWith(daemon.log(), "warning" + text), AllOf(testing::Ge(1), testing::Le(10)));
  }
}

TEST(Log, WarnsOfBlockedEviction) {
  const TestDaemon daemon({.memory_limit = 256_KiB});
  const internal::UniqueFd lock(
      open((daemon.runtime_dir() + "/fork.lock").c_str(), O_RDONLY | O_CLOEXEC));
  struct flock forking = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
  ASSERT_EQ(fcntl(lock.get(), F_OFD_SETLK, &forking), 0);

  EXPECT_THROW(daemon.Flood(512_KiB), Error);

  EXPECT_THAT(daemon.log(), HasSubstr("warning nothing can be evicted until a forked worker"));
}

TEST(Log, SaysWhoClearedAndWhoResized) {
  const TestDaemon daemon;
  daemon.Connect().GetOrCreate(NumberedShape(0));
  const auto run = [&](const Arguments& arguments) {
    Process cli = Process::Spawn(CliCommand(daemon, arguments), "/dev/null");
    std::string who =
        "pid " + std::to_string(cli.pid()) + " \\(uid " + std::to_string(geteuid()) + "\\)";
    cli.Wait();
    return " for [^\n]*" + who;
  };
  const std::string clearer = run({"clear"});
  const std::string resizer = run({"resize", "1MiB"});
  const std::string bungler = run({"resize", "1"});

  EXPECT_THAT(
      daemon.log(),
      AllOf(ContainsRegex("info cleared [01] shapes and 0 TAD packs" + clearer),
            ContainsRegex("info resized the pool from 256 MiB to 1 MiB, and kept . of . entries," +
                          resizer),
            ContainsRegex("warning refused a resize" + bungler + "[^\n]*out of range")));
}

TEST(Log, WarnsOfAnUnknownVariableAndOfNoOther) {
  const ScopedVariable mistyped("SHAPECACHE_MEMROY_LIMIT", "1GiB");
  const ScopedVariable of_the_daemon("SHAPECACHE_MAX_HANDLES", "1000");
  const ScopedVariable of_the_library("SHAPECACHE_CLIENT_NAME", "worker");
  const std::string log = TestDaemon().log();
  EXPECT_THAT(log, HasSubstr("warning the variable SHAPECACHE_MEMROY_LIMIT is unknown, and is "
                             "ignored; did you mean SHAPECACHE_MEMORY_LIMIT?"));
  EXPECT_EQ(LinesWith(log, "MAX_HANDLES") + LinesWith(log, "CLIENT_NAME"), 0);
}

TEST(Log, KnowsEveryVariableThatAWorkerReads) {
  const CliRun run = InShell(
      R"(names=$(grep -rhoP 'Environment(Switch)?\("\KSHAPECACHE_\w+' --include=*.cc "$1"/{client,core})
    for name in $names; do export "$name=1"; done; echo "$names"; "$2" --runtime-dir=/dev/null/run)",
      {SHAPECACHE_SOURCE_DIR, ProgramPath("shapecached")});
  EXPECT_THAT(run.out, HasSubstr("SHAPECACHE_NO_DAEMON"));
  EXPECT_THAT(run.err, AllOf(HasSubstr("/dev/null/run"), testing::Not(HasSubstr("is unknown"))));
}

TEST(Log, AsJsonHasOneObjectOnEachLineWhateverAClientIsCalled) {
  TestDaemon daemon({.flags = {"--log-format=json", "--log-level=debug"}});
  static_cast<void>(
      daemon.Connect({.name = "a\"b\\\n\xff%v{}", .deadline = std::chrono::minutes(1)}));
  daemon.Stop();
  const Finished refused =
      RunProgram({ProgramPath("shapecached"), "--memory-limit=1"}, {"SHAPECACHE_LOG_FORMAT=json"});

  std::vector<std::string> messages;
  for (const std::string& line : SortedLines(daemon.log() + refused.err)) {
    const CliRun parsed{{.out = line}};
    EXPECT_THAT(parsed.Json("/time"), ContainsRegex(R"(^"20..-..-..T..:..:.*Z"$)"));
    messages.push_back(parsed.Json("/level") + parsed.Json("/message"));
  }
  EXPECT_THAT(messages, Contains(StartsWith(R"("info""ready: )")));
  EXPECT_THAT(messages, Contains(StartsWith(R"("debug""attached \"a\"b\\\\x0a\\xff%v{}\")")));
  EXPECT_THAT(messages, Contains(StartsWith(R"("error""--memory-limit: )")));
}

TEST(Probes, SayThatTheDaemonLivesDuringItsPreloadAndIsReadyAfterIt) {
  const TempDir dir;
  const std::string keys = dir.path() + "/keys";
  const std::string log = dir.path() + "/log";
  ASSERT_EQ(mkfifo(keys.c_str(), 0600), 0);
  const Process daemon =
      Process::Spawn({ProgramPath("shapecached"), "--runtime-dir=" + dir.path() + "/run",
                      "--metrics-listen=127.0.0.1:0", "--preload=" + keys},
                     log);
  internal::UniqueFd preload(open(keys.c_str(), O_WRONLY | O_CLOEXEC));
  const int port = MetricsPort(ReadFile(log));

  EXPECT_THAT(HttpGet(port, "/healthz"), StartsWith("HTTP/1.1 200"));
  EXPECT_THAT(HttpGet(port, "/readyz"), StartsWith("HTTP/1.1 503"));
  preload = {};
  EXPECT_TRUE(
      Eventually([&] { return HttpGet(port, "/readyz?verbose").starts_with("HTTP/1.1 200"); }));
  EXPECT_THAT(HttpGet(port, "/readyz/more"), HasSubstr(" 404 "));
  AbortOnSanitizerReport(ReadFile(log));
}

TEST(Footprint, OfTheProcessIsInTheMetricsAndInStats) {
  const std::time_t before = std::time(nullptr);
  TestDaemon daemon(kWithMetrics);
  const pid_t pid = daemon.process().pid();
  const TadRef table =
      daemon.Connect().GetOrCreateTad(Shape::Dense(DType::kInt8, {8'000'000, 3}), {1});

  const std::map<std::string, double> metrics = Scrape(daemon);
  const CliRun stats = Cli(daemon, {"stats", "--json"});

  const auto resident =
      AllOf(testing::Gt(64'000'000), testing::Le(PeakResidentBytes(pid) * 11 / 10));
  EXPECT_THAT(metrics.at("process_resident_memory_bytes"), resident);
  EXPECT_THAT(stats.Integer("/process_resident_bytes"), resident);
  EXPECT_NEAR(stats.Integer("/memory/resident_bytes"), 64'000'000, 8_MiB);
  EXPECT_GT(metrics.at("process_virtual_memory_bytes"), 256_MiB);
  EXPECT_GT(metrics.at("process_cpu_seconds_total"), 0);
  EXPECT_NEAR(metrics.at("process_open_fds"), OpenDescriptors(pid), 5);
  EXPECT_GT(metrics.at("process_max_fds"), metrics.at("process_open_fds"));
  EXPECT_THAT(metrics.at("process_start_time_seconds"),
              AllOf(testing::Ge(before), testing::Le(std::time(nullptr) + 2)));
  EXPECT_THAT(stats.Real("/uptime_seconds"),
              AllOf(testing::Gt(0), testing::Le(std::time(nullptr) + 2 - before)));
  EXPECT_THAT(Cli(daemon, {"stats"}).out,
              ContainsRegex("resident +.* MiB in the pool.*uptime +0:0"));
}

TEST(Footprint, UsedBytesAreTheSameUnderAnyLimit) {
  for (const uint64_t limit : {1_MiB, 16'384_MiB}) {
    const TestDaemon daemon({.memory_limit = limit});
    const Client client = daemon.Connect();
    EXPECT_EQ(client.Stats().memory.used_bytes, 0);
    client.GetOrCreate(NumberedShape(0));
    EXPECT_EQ(client.Stats().memory.used_bytes, 96);
  }
}

}  // namespace
}  // namespace shapecache::test
