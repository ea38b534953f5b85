// stats, dump, clients and clear.
#include <unistd.h>

#include <csignal>

#include "tests/integration/cli/cli.h"
#include "tests/support/harness.h"

namespace shapecache::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// Leaves three shapes, one of them the pack's own, and one pack.
void Fill(const Client& client) {
  client.GetOrCreate(Shape::Dense(DType::kFloat32, {2, 3}));
  client.GetOrCreate(Shape::Dense(DType::kInt64, {2, 3}, Order::kF));
  client.GetOrCreateTad(Shape::Dense(DType::kFloat32, {128, 3}), {1});
}

TEST(CliStats, AgreesWithTheLibrary) {
  const TestDaemon daemon({.memory_limit = 8_MiB});
  const Client client = daemon.Connect();
  Fill(client);
  const ShapeRef held = client.GetOrCreate(Shape::Dense(DType::kFloat32, {2, 3}));
  const Stats stats = client.Stats();

  const CliRun run = Cli(daemon, {"stats", "--json"});

  EXPECT_EQ(run.Json("/shapes"), R"({"bytes":176,"entries":3,"evictions":0,"hits":1,"misses":)" +
                                     std::to_string(stats.shapes.misses) +
                                     R"(,"peak_bytes":176,"peak_entries":3})");
  EXPECT_EQ(run.Integer("/tads/bytes"), 1024);
  EXPECT_EQ(run.Integer("/memory/used_bytes"), stats.memory.used_bytes);
  EXPECT_EQ(run.Integer("/memory/held_bytes"), stats.memory.held_bytes);
  EXPECT_EQ(run.Integer("/memory/limit_bytes"), 8_MiB);
  EXPECT_EQ(run.Integer("/clients"), 1);
  EXPECT_THAT(Cli(daemon, {"stats"}), Prints(ContainsRegex("\nbytes +176 B +1 KiB\n")));
}

TEST(CliStats, TellsWhatSharedTablesSave) {
  const TestDaemon daemon(kWithMetrics);
  for (const DType dtype : {DType::kFloat32, DType::kInt8, DType::kInt64}) {
    daemon.Connect().GetOrCreateTad(Shape::Dense(dtype, {128, 3}), {1});
  }

  const CliRun run = Cli(daemon, {"stats", "--json"});

  EXPECT_EQ(run.Json("/unshared"), R"({"bytes":3072,"peak_bytes":3072,"total_bytes":3072})");
  EXPECT_EQ(run.Integer("/attachments"), 3);
  EXPECT_EQ(Scrape(daemon).at("shapecache_unshared_bytes"), 3072);
  EXPECT_THAT(Cli(daemon, {"stats"}), Prints(HasSubstr("1 KiB, against 3 KiB with one for each")));
}

TEST(CliStats, WatchOutlastsARestart) {
  TestDaemon daemon;
  const TempDir dir;
  const std::string log = dir.path() + "/log";
  const auto shows = [&](const std::string& text) {
    return Eventually([&] { return ReadFile(log).find(text) != std::string::npos; });
  };
  Process watch =
      Process::Spawn(CliCommand(daemon, {"stats", "--watch", "--interval", "0.05"}), log);
  ASSERT_TRUE(shows("Per second"));

  daemon.Kill();
  ASSERT_TRUE(shows("no daemon"));
  daemon.Start();
  Fill(daemon.Connect());

  EXPECT_TRUE(shows("176 B"));
  watch.Signal(SIGTERM);
  EXPECT_EQ(watch.Wait(), 128 + SIGTERM);
  EXPECT_THAT(ReadFile(log), Not(HasSubstr("\x1b")));
}

TEST(CliClients, TellsAForkedWorkerApartFindsItByItsPidAndWatches) {
  const TestDaemon daemon;
  const TempDir dir;
  const std::string log = dir.path() + "/log";
  const Client client = daemon.Connect({.name = "loader", .deadline = std::chrono::minutes(1)});
  const Process watch =
      Process::Spawn(CliCommand(daemon, {"clients", "--watch", "--interval=0.02"}), log);
  const auto shows = [&](const std::string& text) {
    return Eventually([&] { return ReadFile(log).find(text) != std::string::npos; });
  };
  ASSERT_TRUE(shows("loader"));

  const Process child = Process::Fork([&] {
    const ShapeRef held = client.GetOrCreate(NumberedShape(0));
    return Eventually([&] { return client.Stats().memory.limit_bytes == 1_MiB; }) ? pause() : 1;
  });

  EXPECT_TRUE(shows("96 B  loader (forked)"));
  const CliRun found = Cli(daemon, {"clients", std::to_string(child.pid()), "--json"});
  EXPECT_EQ(found.Integer("/own_pid"), child.pid());
  EXPECT_EQ(found.Json("/forked"), "true");
  EXPECT_EQ(found.Integer("/total_entries"), 1);
  EXPECT_THAT(Cli(daemon, {"clients", "nobody", "--watch"}), Fails(1, "no attached client"));

  Cli(daemon, {"resize", "1MiB"});
  EXPECT_TRUE(shows("KiB  loader (forked)\n"));
}

TEST(CliDump, DrawsThePoolAsATree) {
  const TestDaemon daemon;
  Fill(daemon.Connect());
  EXPECT_THAT(Cli(daemon, {"dump"}), Prints(R"(  ENTRIES       BYTES  TREE
        4     1.2 KiB  all
        1        48 B  ├─ rank 1
        1        48 B  │  └─ float32
        1        48 B  │     └─ order c
        1        48 B  │        └─ [3] 3 elements
                 48 B  │           └─ shape strides=[1] ews=1
        3     1.1 KiB  └─ rank 2
        2     1.1 KiB     ├─ float32
        2     1.1 KiB     │  └─ order c
        1        64 B     │     ├─ [2, 3] 6 elements
                 64 B     │     │  └─ shape strides=[3, 1] ews=1
        1       1 KiB     │     └─ [128, 3] 384 elements
                1 KiB     │        └─ tad strides=[3, 1] ews=1 dims=[1] count=128
        1        64 B     └─ int64
        1        64 B        └─ order f
        1        64 B           └─ [2, 3] 6 elements
                 64 B              └─ shape strides=[1, 2] ews=1
)"));
}

TEST(CliDump, FiltersSortsAndCutsShort) {
  const TestDaemon daemon;
  Fill(daemon.Connect());
  const auto dump = [&](Arguments arguments) {
    arguments.insert(arguments.begin(), {"dump", "--json"});
    return Cli(daemon, arguments);
  };
  EXPECT_EQ(dump({"--shapes"}).Size("/entries"), 3);
  EXPECT_EQ(dump({"--tads"}).Json("/entries/0/tad_words"), "[1,3,1,8192,1,99]");
  EXPECT_EQ(dump({"--rank", "0"}).Size("/entries"), 0);
  EXPECT_EQ(dump({"--rank", "2", "--dtype", "FLOAT"}).Size("/entries"), 2);
  EXPECT_EQ(dump({"--order", "f"}).Size("/entries"), 1);
  EXPECT_EQ(dump({"--min-bytes", "1KiB"}).Size("/entries"), 1);
  EXPECT_EQ(dump({"--max-depth", "1", "--sort", "size"}).Json("/branches"),
            R"([{"bytes":1152,"entries":3,"rank":2},{"bytes":48,"entries":1,"rank":1}])");

  const CliRun largest = dump({"--sort", "size", "--max-entries", "1"});
  EXPECT_EQ(largest.Size("/entries"), 1);
  EXPECT_EQ(largest.Integer("/entries/0/bytes"), 1024);
  EXPECT_EQ(largest.Integer("/total_entries"), 4);
  EXPECT_THAT(Cli(daemon, {"dump", "--max-entries", "1"}),
              Prints(AllOf(HasSubstr("Not shown: 3 entries"), Not(HasSubstr("rank 2")))));
  EXPECT_THAT(Cli(daemon, {"dump", "--max-depth", "2"}),
              Prints(AllOf(HasSubstr("int64"), Not(HasSubstr("order")))));
}

TEST(CliClients, ShowsWhoHoldsWhat) {
  const TestDaemon daemon;
  const Client idle = daemon.Connect({.name = "idle", .deadline = std::chrono::minutes(1)});
  const Client busy = daemon.Connect({.name = "busy", .deadline = std::chrono::minutes(1)});
  Fill(idle);
  const ShapeRef held = busy.GetOrCreate(Shape::Dense(DType::kFloat32, {2, 3}));

  const CliRun list = Cli(daemon, {"clients", "--json"});
  ASSERT_EQ(list.Size("/clients"), 2);
  EXPECT_EQ(list.Json("/clients/0/name"), R"("busy")");
  EXPECT_EQ(list.Integer("/clients/0/pid"), getpid());
  EXPECT_EQ(list.Integer("/clients/0/uid"), geteuid());
  EXPECT_EQ(list.Integer("/clients/0/hits"), 1);
  EXPECT_EQ(list.Integer("/clients/0/handles"), 1);
  EXPECT_GT(list.Integer("/clients/0/held_bytes"), 0);
  EXPECT_EQ(list.Integer("/clients/1/misses"), 3);

  const CliRun one = Cli(daemon, {"clients", list.Json("/clients/0/id"), "--json"});
  ASSERT_EQ(one.Size("/entries"), 1);
  EXPECT_EQ(one.Json("/entries/0/id"), '"' + held.id().ToString() + '"');
  EXPECT_THAT(Cli(daemon, {"clients", "busy"}), Prints(HasSubstr("[2, 3]")));
  EXPECT_THAT(Cli(daemon, {"clients", "nobody"}), Fails(1, "nobody"));
  const Client twin = daemon.Connect({.name = "busy", .deadline = std::chrono::minutes(1)});
  EXPECT_THAT(Cli(daemon, {"clients", "busy"}), Fails(2, "2 clients are named"));
}

TEST(CliClients, ANameStaysText) {
  const TestDaemon daemon;
  const std::string name = "a\x1b[2J\n\"\xff";
  const Client client = daemon.Connect({.name = name, .deadline = std::chrono::minutes(1)});
  EXPECT_THAT(Cli(daemon, {"clients"}), Prints(HasSubstr(R"(a\x1b[2J\x0a"\xff)")));
  EXPECT_EQ(Cli(daemon, {"clients", name, "--json"}).Json("/name"), R"("a\\x1b[2J\\x0a\"\\xff")");
}

TEST(CliClear, DropsWhatNobodyHoldsAndSaysWhatStayed) {
  const TestDaemon daemon;
  const Client client = daemon.Connect();
  Fill(client);
  const ShapeRef held = client.GetOrCreate(Shape::Dense(DType::kFloat32, {2, 3}));

  EXPECT_EQ(Cli(daemon, {"clear", "--shapes", "--json"}).Json(""),
            R"({"shapes":{"dropped":1,"kept":2},"tads":{"dropped":0,"kept":0}})");
  EXPECT_EQ(Cli(daemon, {"clear", "--tads", "--json"}).Integer("/tads/dropped"), 1);
  EXPECT_THAT(Cli(daemon, {"clear"}), Prints(ContainsRegex("shapes +1 +1\n")));
  EXPECT_EQ(client.Stats().shapes.entries, 1);
}

}  // namespace
}  // namespace shapecache::test
