// get, exists, reshape and explain, and how arguments are read.
#include <utility>

#include "tests/integration/cli/cli.h"

namespace shapecache::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::EndsWith;
using testing::HasSubstr;

TEST(CliGet, InternsWhatWorkersThenFind) {
  const TestDaemon daemon;
  const Shape shape = Shape::Dense(DType::kFloat32, {2, 3});
  const std::string id = shape.id().ToString();

  EXPECT_THAT(Cli(daemon, {"get", "2x3", "--dtype", "float32", "--json"}),
              Prints(R"({"id":")" + id +
                     R"(","created":true,"words":[2,2,3,3,1,8192,1,99]})"
                     "\n"));

  EXPECT_TRUE(daemon.Connect().Exists(shape));
  EXPECT_THAT(Cli(daemon, {"get", "--words", "2,2,3,3,1,8192,1,99"}),
              Prints(AllOf(HasSubstr(id), ContainsRegex("created +no"))));
}

TEST(CliGet, ReadsShapesAsPeopleTypeThem) {
  const TestDaemon daemon;
  const auto words = [&](Arguments arguments) {
    arguments.insert(arguments.begin(), {"get", "--json"});
    return Cli(daemon, arguments).Json("/words");
  };
  for (const char* typed : {"2x3", "2,3", "[2, 3]", "(2, 3)", "torch.Size([2, 3])"}) {
    EXPECT_EQ(words({typed}), "[2,2,3,3,1,8192,1,99]") << typed;
  }
  EXPECT_EQ(words({"(5,)", "--dtype", "LONG"}), "[1,5,1,262144,1,99]");
  EXPECT_EQ(words({"[]"}), "[0,0,1,8192,1,99]");
  EXPECT_EQ(words({"[]", "--strides", "[]"}), "[0,0,1,8192,1,99]");
  EXPECT_EQ(words({"2x3", "--order", "f"}), "[2,2,3,1,2,8192,1,102]");
  EXPECT_EQ(words({"--strides", "-3,-1", "2x3"}), "[2,2,3,-3,-1,8192,0,99]");
  EXPECT_EQ(words({"2,99"}), "[2,2,99,99,1,8192,1,99]");
  EXPECT_EQ(words({"1,5,1,8192,1,99"}), "[1,5,1,8192,1,99]");
  EXPECT_THAT(words({"1,5,1,8192,1,99", "--dtype", "float32"}), testing::StartsWith("[6,1,5,"));
}

TEST(CliGet, TakesNegativeAndEmptyDims) {
  const TestDaemon daemon;
  const auto pack = [&](const char* dims) {
    return Cli(daemon, {"get", "--dims", dims, "2x3x4", "--offsets", "--json"});
  };
  EXPECT_EQ(pack("-1").Json("/offsets"), "[0,4,8,12,16,20]");
  EXPECT_EQ(pack("[]").Json("/offsets"), "[0]");

  const CliRun run = pack("-1,0");
  EXPECT_EQ(run.Json("/words"), "[3,2,3,4,12,4,1,8192,1,99]");
  EXPECT_EQ(run.Json("/dims"), "[0,2]");
  EXPECT_EQ(run.Json("/tad_words"), "[2,2,4,12,1,8192,0,99]");
  EXPECT_EQ(run.Integer("/count"), 3);
  EXPECT_EQ(run.Json("/offsets"), "[0,4,8]");
  EXPECT_EQ(Cli(daemon, {"get", "2x3", "--dims=-1", "--keep-dims", "--json"}).Json("/tad_words"),
            "[2,1,3,3,1,8192,1,99]");
  EXPECT_EQ(Cli(daemon, {"get", "0x3", "--dims", "1", "--offsets", "--json"}).Json("/offsets"),
            "[]");
}

TEST(CliGet, PrintsA61MiBTableWhole) {
  const TestDaemon daemon;
  EXPECT_THAT(InShell(R"("$@" | sed '1,/^offsets$/d' | cmp - <(seq 0 300 2399999700))",
                      CliCommand(daemon, {"get", "8000000x300", "--dims", "1", "--offsets"})),
              Prints(""));
}

TEST(CliGet, ExitsWith4WhenThePoolHasNoRoom) {
  const TestDaemon daemon({.memory_limit = 1_MiB});
  const CliRun run = Cli(daemon, {"get", "8000000x300", "--dims", "1", "--json"});
  EXPECT_THAT(run, Fails(4, "pool"));
  EXPECT_EQ(run.out, "");
}

TEST(CliExists, AnswersByExitCodeAndCreatesNothing) {
  const TestDaemon daemon;
  const CliRun absent = Cli(daemon, {"exists", "2x3", "--json"});
  EXPECT_EQ(absent.status, 1);
  EXPECT_EQ(absent.Json("/exists"), "false");
  EXPECT_EQ(Cli(daemon, {"exists", "2x3"}).out, "no\n");

  EXPECT_EQ(Cli(daemon, {"get", "2x3", "--json"}).Json("/id"), absent.Json("/id"));

  EXPECT_THAT(Cli(daemon, {"exists", "2x3"}), Prints("yes\n"));
  EXPECT_EQ(Cli(daemon, {"exists", "2x3", "--dims", "[]"}).status, 1);
  EXPECT_EQ(Cli(daemon, {"get", "2x3", "--dims", "0,1"}).status, 0);
  EXPECT_EQ(Cli(daemon, {"exists", "2x3", "--dims", "[]"}).status, 0);
}

TEST(CliReshape, TellsAViewFromACopy) {
  const TestDaemon daemon;
  const CliRun view = Cli(daemon, {"reshape", "2x3x4", "-1,4", "--json"});
  EXPECT_EQ(view.Json("/needs_copy"), "false");
  EXPECT_EQ(view.Json("/words"), "[2,6,4,4,1,134225920,1,99]");
  EXPECT_EQ(Cli(daemon, {"exists", "--words", view.Json("/words")}).status, 0);

  EXPECT_THAT(Cli(daemon, {"reshape", "4x3", "--order", "f", "--to", "-1", "--to-order", "c"}),
              Prints(ContainsRegex("needs copy +yes")));
  EXPECT_EQ(Cli(daemon, {"reshape", "--words", "1,1,1,8192,1,99", "[]", "--json"}).Json("/shape"),
            "[]");
  EXPECT_EQ(Cli(daemon, {"reshape", "3x2", "6", "--strides", "1,3", "--order", "f", "--json"})
                .Json("/needs_copy"),
            "false");
  EXPECT_EQ(Cli(daemon, {"reshape", "2,3,2,1,3,8192,1,102", "6", "--json"}).Json("/needs_copy"),
            "false");
  EXPECT_EQ(Cli(daemon, {"reshape", "(FLOAT,[3,2],f)", "6", "--strides", "1,3", "--json"})
                .Json("/needs_copy"),
            "false");
  EXPECT_THAT(Cli(daemon, {"reshape", "2x3", "7"}), Fails(2, "[7]"));
}

TEST(CliExplain, DecodesALineOfALogWithNoDaemon) {
  const CliRun run =
      Cli({"explain", "12:01 [main] INFO shapeInfo: [2,  2,3,  1,2,  33562624,1,102]", "--json"});
  EXPECT_EQ(run.Json("/dtype"), R"("float32")");
  EXPECT_EQ(run.Json("/strides"), "[1,2]");
  EXPECT_EQ(run.Json("/order"), R"("f")");
  EXPECT_EQ(run.Json("/flags"), R"("VIEW")");
  EXPECT_THAT(Cli({"explain", "2,2,3,1,1,8192,1,99"}), Prints(HasSubstr("ews does not fit")));
  EXPECT_EQ(Cli({"explain", "2x2x2x2", "--order=f", "--dims=0,1", "--offsets", "--json"})
                .Json("/offsets"),
            "[0,8,4,12]");
}

TEST(CliExplain, DrawsWhichTadCoversEachElement) {
  EXPECT_THAT(Cli({"explain", "2x2x3", "--dims", "1"}),
              Prints(AllOf(HasSubstr("[0, 1, 2, 6, 7, 8]"),
                           EndsWith("[0, 0, :]  0   1   2  |  #0  #1  #2\n"
                                    "[0, 1, :]  3   4   5  |  #0  #1  #2\n"
                                    "\n"
                                    "[1, 0, :]  6   7   8  |  #3  #4  #5\n"
                                    "[1, 1, :]  9  10  11  |  #3  #4  #5\n"))));
  EXPECT_THAT(Cli({"explain", "268435456x2", "--dims", "1"}),
              Prints(AllOf(HasSubstr("2 GiB"), HasSubstr("Not drawn"))));
  for (const char* shape : {"[]", "0x3", "5"}) {
    EXPECT_THAT(Cli({"explain", shape, "--dims", "[]"}), Prints(ContainsRegex("count +1\n")));
  }
}

TEST(CliUsage, BadInputExitsWith2BeforeAnyDaemonIsSought) {
  const TempDir empty;
  const std::vector<std::pair<Arguments, std::string>> cases = {
      {{}, "name a command"},
      {{"frobnicate"}, "frobnicate"},
      {{"stats", "--nope"}, "see `shapecache stats --help`"},
      {{"get"}, "name a shape"},
      {{"get", ""}, "blank"},
      {{"get", "2xq"}, "2xq"},
      {{"get", "2x3", "--dims", "0", "1"}, "a list is one argument"},
      {{"get", "-2,3"}, "-2"},
      {{"get", "2x3", "--dtype", "complex"}, "complex"},
      {{"get", "2x5", "--dims", "3"}, "axis 3 is out of range"},
      {{"get", "2x5", "--dims", "0", "--dims", "1"}, "--dims"},
      {{"get", "2x3", "--offsets"}, "--dims"},
      {{"get", "2x3", "--words", "0,8192,1,99"}, "not both"},
      {{"get", "2,2,3,3,8192,1,99"}, "read as shapeInfo words"},
      {{"get", "1099511627776x1", "--dims", "1"}, "1099511627776"},
      {{"reshape", "2x3"}, "new extents"},
      {{"dump", "--max-entries", "-1"}, "--max-entries"},
      {{"dump", "--sort", "age"}, "shape or size"},
      {{"clear", "--shapes", "--tads"}, "excludes"},
      {{"replay", "x", "--workers", "0"}, "from 1 to 1024"},
      {{"replay", empty.path() + "/absent"}, "absent"},
      {{"health", "--timeout", "nan"}, "--timeout"},
      {{"health", "--target", "127.0.0.1"}, "HOST:PORT"},
      {{"health", "--tls-ca", "x"}, "--target"},
      {{"\x1b[2J"}, R"(\x1b[2J)"}};
  for (const auto& [arguments, cause] : cases) {
    const CliRun run = Cli(arguments, {"SHAPECACHE_RUNTIME_DIR=" + empty.path()});
    EXPECT_THAT(run, Fails(2, cause)) << testing::PrintToString(arguments);
    EXPECT_EQ(run.out, "");
  }
}

TEST(CliUsage, EveryCommandHasHelpWithExamples) {
  const std::string overview = Cli({"--help"}).out;
  for (const std::string command : {"get", "exists", "explain", "reshape", "stats", "dump",
                                    "clients", "clear", "import", "export", "replay", "health"}) {
    EXPECT_THAT(overview, HasSubstr("\n  " + command + " "));
    EXPECT_THAT(Cli({command, "--help"}), Prints(HasSubstr("Examples:\n  shapecache " + command)));
  }
  EXPECT_THAT(Cli({"--version"}), Prints(ContainsRegex("^shapecache [0-9]")));
}

}  // namespace
}  // namespace shapecache::test
