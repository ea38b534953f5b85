#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "tests/fault/probes.h"
#include "tests/integration/cli/cli.h"
#include "tests/support/harness.h"

namespace shapecache::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::Field;
using testing::HasSubstr;

// Exited with 1, and gave this fault with this remedy.
auto Finds(const std::string& fault, const std::string& remedy) {
  return AllOf(Field(&CliRun::status, 1),
               Field(&CliRun::out,
                     ContainsRegex("fault [^\n]*" + fault + "[^\n]*\n +remedy: [^\n]*" + remedy)));
}

// Other users cannot reach the build directory, so they run a copy.
CliRun DoctorAs(const User& user, const TestDaemon& daemon) {
  const TempDir dir;
  chmod(dir.path().c_str(), 0755);
  const std::string program = dir.path() + "/shapecache";
  std::filesystem::copy_file(ProgramPath("shapecache"), program);
  return {RunProgram(As(user) + Strings{program, "doctor", "--timeout=60", "--runtime-dir",
                                        daemon.runtime_dir()})};
}

TEST(Doctor, FindsNoFaultBesideAHealthyDaemon) {
  const TestDaemon daemon;
  EXPECT_THAT(
      Cli({"doctor", "--timeout=60"}, {"SHAPECACHE_RUNTIME_DIR=" + daemon.runtime_dir()}),
      Prints(AllOf(HasSubstr("tries " + daemon.runtime_dir() + " (from SHAPECACHE_RUNTIME_DIR)"),
                   HasSubstr("mode 0660"), HasSubstr("open files"), HasSubstr("0 B of 256 MiB"),
                   ContainsRegex("libshapecache [0-9.]+ attaches"),
                   ContainsRegex("shapecached [0-9.]+"))));
  EXPECT_EQ(Cli(daemon, {"doctor", "--json"}).Integer("/faults"), 0);
}

TEST(Doctor, NamesAWrongDirectoryAndTheRightOne) {
  const TestDaemon daemon;
  const CliRun run = Cli({"doctor"}, {"SHAPECACHE_RUNTIME_DIR=" + daemon.runtime_dir() + "\x1b"});
  EXPECT_THAT(run, Finds(R"(run\\x1b does not exist)", "SHAPECACHE_RUNTIME_DIR"));
  EXPECT_THAT(run.out, HasSubstr("set SHAPECACHE_RUNTIME_DIR=" + daemon.runtime_dir() + "\n"));
  EXPECT_THAT(Cli({"doctor", "--runtime-dir", daemon.runtime_dir() + "/client.sock"}),
              Finds("is not a directory", "start"));
  EXPECT_THAT(Cli({"doctor", "--runtime-dir", "/" + std::string(120, 'x')}),
              Finds("too long", "start"));
}

TEST(Doctor, NamesAWrongGroupAndAClosedDirectory) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can act as other users";
  const TestDaemon daemon({.flags = {"--socket-group=" + std::to_string(kGroup)}});
  EXPECT_THAT(DoctorAs(kMember, daemon),
              Finds("may not enter /tmp/shapecache-test-......, .*mode 0700", "chmod"));

  OpenPathTo(daemon);

  EXPECT_THAT(DoctorAs(kOutsider, daemon),
              Finds("group 61000 .*not in that group", "add the user to group 61000"));
  EXPECT_EQ(DoctorAs(kMember, daemon).status, 0);
}

TEST(Doctor, NamesAStaleSocket) {
  TestDaemon daemon;
  daemon.Kill();
  EXPECT_THAT(Cli(daemon, {"doctor"}), Finds("client.sock is a stale socket", "start shapecached"));
}

TEST(Doctor, NamesADaemonThatHasStoppedAndOneThatIsPaused) {
  TestDaemon daemon;
  const std::string pid = std::to_string(daemon.process().pid());
  daemon.process().Pause();
  EXPECT_THAT(Cli(daemon, {"doctor"}), Finds("is stopped by a signal", "kill -CONT " + pid));
  daemon.process().Resume();
  daemon.Stop();
  EXPECT_THAT(Cli(daemon, {"doctor"}), Finds("its daemon has stopped", "start shapecached"));
  EXPECT_EQ(Cli(daemon, {"doctor", "--json"}).Integer("/faults"), 1);
}

TEST(Doctor, NamesTheLimitsAndVariablesThatKeepAWorkerOut) {
  const TestDaemon daemon({.memory_limit = 1024_MiB, .flags = {"--max-clients=1"}});
  const Arguments doctor = CliCommand(daemon, Arguments{"doctor"});
  EXPECT_THAT(InShell(R"(SHAPECACHE_NO_DAEMON=1 "$@")", doctor),
              Finds("SHAPECACHE_NO_DAEMON", "unset"));
  EXPECT_THAT(InShell(R"(SHAPECACHE_RUNTIMEDIR=x "$@")", doctor).out,
              HasSubstr("did you mean SHAPECACHE_RUNTIME_DIR?"));
  ASSERT_TRUE(Eventually([&] {
    return Cli(daemon, {"stats", "--json"}).Integer("/clients") == 0;
  }));
  EXPECT_THAT(InShell(R"(SHAPECACHE_PRIVATE_LIMIT=lots "$@")", doctor),
              Prints(ContainsRegex("note +variables +SHAPECACHE_PRIVATE_LIMIT")));
  if (!kSanitized) {
    EXPECT_TRUE(Eventually([&] {
      return Cli(daemon, {"stats", "--json"}).Integer("/clients") == 0;
    }));
    EXPECT_THAT(InShell(R"(ulimit -v 2000000; "$@")", doctor), Finds("ulimit -v", "raise"));
  }
  ASSERT_TRUE(Eventually([&] {
    return Cli(daemon, {"stats", "--json"}).Integer("/clients") == 0;
  }));
  const Client only = daemon.Connect();
  EXPECT_THAT(Cli(daemon, {"doctor"}), Finds("--max-clients", "raise"));
}

TEST(Doctor, NamesALimitOnOpenFilesThatLeavesNoRoomToAttach) {
  const TestDaemon daemon;
  EXPECT_THAT(InShell(R"(ulimit -n 7; "$@")", CliCommand(daemon, Arguments{"doctor"})),
              Finds("too many open files", "raise `ulimit -n`"));
}

TEST(Doctor, NamesAPoolThatWorkersHoldNearlyWhole) {
  const TestDaemon daemon({.memory_limit = 1_MiB});
  const TadRef held =
      daemon.Connect().GetOrCreateTad(Shape::Dense(DType::kInt8, {100'000, 3}), {1});
  EXPECT_THAT(Cli(daemon, {"doctor"}), Finds("KiB held", "shapecache resize"));
}

}  // namespace
}  // namespace shapecache::test
