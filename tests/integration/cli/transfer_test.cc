// import and export, and output that cannot be written.
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "tests/integration/cli/cli.h"

namespace shapecache::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

ptrdiff_t FilesIn(const TempDir& dir) {
  return std::distance(std::filesystem::directory_iterator(dir.path()), {});
}

TEST(CliImport, BadLinesLoseNoGoodOnes) {
  const TestDaemon daemon;
  const std::string keys = NumberedKeys(1500) + "nonsense\n\n" +
                           R"({"dtype":"int8","shape":[2,5],"dims":[3]})"
                           "\n" +
                           R"({"dtype":"int8","shape":[2,5],"dims":[0]})"
                           "\n" +
                           NumberedKeys(1);

  const CliRun run = Cli(daemon, {"import", "/nonexistent/keys", "-", "--json"}, keys);

  EXPECT_THAT(run, AllOf(Fails(2, "/nonexistent/keys"), Fails(2, "line 1501"),
                         Fails(2, "line 1503: axis 3")));
  EXPECT_EQ(run.Integer("/created"), 1501);
  EXPECT_EQ(run.Integer("/existing"), 1);
  EXPECT_EQ(run.Integer("/invalid"), 3);
  EXPECT_EQ(daemon.Connect().Stats().tads.entries, 1);
}

TEST(CliImport, StreamsAndShowsProgressOnlyOnATerminal) {
  const TestDaemon daemon;
  const TempDir dir;
  std::ofstream(dir.path() + "/keys") << NumberedKeys(2000);
  // The input of the outer import pauses until its first keys are in the pool, and then until an
  // inner import, on a terminal, has shown progress. By then progress is due for the outer one too.
  std::ofstream(dir.path() + "/slow") << "cd " << dir.path() << R"(
    { cat keys
      until "$@" exists 1x2 --dtype int8 >/dev/null; do :; done
      inner="timeout 60 sh -c 'until grep -q importing: screen; do cat keys; done' | $* import"
      TERM=xterm script -qec "$inner" /dev/null >screen
      cat keys
    } | "$@" import)";

  EXPECT_THAT(InShell("bash " + dir.path() + "/slow $*", CliCommand(daemon, {})),
              Prints(StartsWith("Imported 4,000 keys")));
  EXPECT_THAT(ReadFile(dir.path() + "/screen"),
              AllOf(HasSubstr("importing: "), HasSubstr("\r\x1b[KImported ")));
}

TEST(CliImport, CountsAFloodOfBadLinesWithoutPrintingIt) {
  const TestDaemon daemon;
  std::string keys;
  for (int i = 0; i < 500; ++i) keys += "nonsense\n";
  const CliRun run = Cli(daemon, {"import", "--json"}, keys);
  EXPECT_EQ(run.Integer("/invalid"), 500);
  EXPECT_EQ(SortedLines(run.err).size(), 101);
}

TEST(CliImport, SaysWhatThePoolHadNoRoomFor) {
  const TestDaemon daemon({.memory_limit = 1_MiB});
  const std::string big = R"({"dtype":"int8","shape":[8000000,3],"dims":[1]})"
                          "\n";
  const CliRun run = Cli(daemon, {"import", "--json"}, big + NumberedKeys(2));
  EXPECT_THAT(run, Fails(4, "line 1"));
  EXPECT_EQ(run.Integer("/created"), 2);
  EXPECT_EQ(run.Integer("/exhausted"), 1);

  EXPECT_THAT(Cli(daemon, {"import"}, NumberedKeys(20000)), Prints(HasSubstr("evicted")));
}

TEST(CliExport, ThenImportLosesNothing) {
  const TestDaemon source;
  const TestDaemon copy;
  const TempDir dir;
  const std::string file = dir.path() + "/keys.jsonl.gz";
  const std::vector<std::string> odd = {
      R"({"words":[0,8192,1,99],"dims":[]})", R"({"words":[0,8192,1,99]})",
      R"({"words":[2,2,3,-3,0,-9223372036854767615,7,102],"dims":[1],"keep_dims":true})"};
  std::string keys = NumberedKeys(2500);
  for (const std::string& line : odd) keys += line + '\n';
  ASSERT_EQ(Cli(source, {"import"}, keys).status, 0);
  const std::vector<std::string> exported = SortedLines(Cli(source, {"export"}).out);
  EXPECT_THAT(exported, testing::IsSupersetOf(odd));
  EXPECT_EQ(exported.size(), 2504);  // The last pack brings its sub-tensors' shape.

  EXPECT_EQ(Cli(source, {"export", file, "--json"}).Integer("/exported"), 2504);
  EXPECT_THAT(Cli(copy, {"import", file}), Prints(StartsWith("Imported 2,504 keys")));

  EXPECT_EQ(SortedLines(RunProgram({"gzip", "--decompress", "--stdout", file}).out), exported);
  EXPECT_EQ(SortedLines(Cli(copy, {"export"}).out), exported);
  EXPECT_EQ(SortedLines(Cli(copy, {"export", "--tads"}).out).size(), 2);
}

TEST(CliExport, ReplacesAFileOnlyOnSuccess) {
  TestDaemon daemon;
  daemon.Flood(100_KiB);
  const TempDir dir;
  const std::string file = dir.path() + "/keys.jsonl";
  std::ofstream(file) << "old";
  const auto mode = std::filesystem::perms::owner_read | std::filesystem::perms::owner_write;
  std::filesystem::permissions(file, mode);

  EXPECT_THAT(InShell(R"(ulimit -f 4; "$@")", CliCommand(daemon, {"export", file})),
              Fails(2, "File too large"));
  daemon.process().Pause();
  Process interrupted = Process::Spawn(CliCommand(daemon, {"export", file}), "/dev/null");
  ASSERT_TRUE(Eventually([&] { return FilesIn(dir) == 2; }));
  interrupted.Signal(SIGTERM);
  daemon.process().Resume();
  EXPECT_EQ(interrupted.Wait(), 128 + SIGTERM);
  EXPECT_EQ(ReadFile(file), "old");
  EXPECT_EQ(FilesIn(dir), 1);

  EXPECT_EQ(Cli(daemon, {"export", file}).status, 0);
  EXPECT_EQ(ReadFile(file), Cli(daemon, {"export"}).out);
  EXPECT_EQ(std::filesystem::status(file).permissions(), mode);
  EXPECT_THAT(Cli(daemon, {"export", dir.path() + "/no/keys"}), Fails(2, "No such file"));
}

TEST(CliOutput, AFailedWriteIsAnErrorAndAClosedPipeIsQuiet) {
  TestDaemon daemon;
  daemon.Flood(1_MiB);
  for (const char* command : {"export", "dump", "health", "--help"}) {
    EXPECT_THAT(InShell(R"("$@" >/dev/full)", CliCommand(daemon, {command})),
                Fails(2, "No space left"));
  }
  EXPECT_THAT(InShell(R"("$@" >&-)", CliCommand(daemon, {"export"})), Fails(2, "cannot write"));

  const CliRun run = InShell(R"(trap '' PIPE; "$@" | head -n 1)", CliCommand(daemon, {"export"}));
  EXPECT_EQ(run.status, 128 + SIGPIPE);
  EXPECT_EQ(run.err, "");
}

}  // namespace
}  // namespace shapecache::test
