// run: what passes through to the command, and what is left afterwards. tests/nd4j runs JVMs.

#include <pty.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utmp.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>

#include "client/cli/run/exec.h"
#include "core/os/unix_socket.h"
#include "tests/integration/cli/cli.h"
#include "tests/support/harness.h"

namespace shapecache::test {
namespace {

namespace fs = std::filesystem;
using cli::Exec;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// The state letter in /proc, or 'X' if the process is gone or only waits to be reaped.
char StateOf(pid_t pid) {
  const std::string stat = ReadFile("/proc/" + std::to_string(pid) + "/stat");
  const char state = stat.empty() ? 'X' : stat[stat.rfind(')') + 2];
  return state == 'Z' ? 'X' : state;
}

// In a process group of its own, as a shell would start it. The kernel does not stop a group that
// has no such parent.
Process StartJob(const Strings& command) {
  return Process::Fork([&] {
    setpgid(0, 0);
    Exec(command);
    return 1;
  });
}

class Terminal {
 public:
  Terminal() {
    int keyboard = -1;
    int line = -1;
    EXPECT_EQ(openpty(&keyboard, &line, nullptr, nullptr, nullptr), 0);
    keyboard_ = internal::UniqueFd(keyboard);
    line_ = internal::UniqueFd(line);
  }

  [[nodiscard]] Process Start(const Strings& command) const {
    return Process::Fork([&] {
      login_tty(line_.get());  // NOLINT(concurrency-mt-unsafe): a forked child has one thread.
      Exec(command);
      return 1;
    });
  }
  void PressControlC() const { Type("\x03"); }
  void PressControlZ() const { Type("\x1a"); }
  void Type(const std::string& keys) const {
    EXPECT_EQ(write(keyboard_.get(), keys.data(), keys.size()), keys.size());
  }

 private:
  internal::UniqueFd keyboard_;
  internal::UniqueFd line_;
};

class CliRunCommand : public testing::Test {
 protected:
  CliRunCommand() { fs::create_directory(temporary); }

  void TearDown() override {
    EXPECT_TRUE(Eventually([&] { return fs::is_empty(temporary); }));
  }

  // On a host with no daemon.
  Strings Command(const Strings& arguments) const {
    return Strings{"/usr/bin/env", "TMPDIR=" + temporary, "SHAPECACHE_RUNTIME_DIR=" + dir.path(),
                   cli, "run"} +
           arguments;
  }
  CliRun Run(const Strings& arguments, const std::string& input = "") const {
    return {RunProgram(Command(arguments), {}, input)};
  }

  // A command that logs its process id, and then each of `signals` that it gets. Its
  // pipe is opened before the traps are set, since bash 5.2 drops a trap that comes during
  // `<(...)`.
  Strings Listener(const std::string& signals, const Strings& launcher = {}) const {
    return Command(Strings{"--"} + launcher +
                   Strings{"bash", "-c",
                           "exec 3<> <(:); for s in " + signals +
                               "; do trap \"echo got $s >>$0\" $s; done; " +
                               "echo $$ started >>$0; while :; do read -t 0.01 -u 3; done",
                           log});
  }
  [[nodiscard]] bool Logs(const std::string& text) const {
    return Eventually([&] { return ReadFile(log).find(text) != std::string::npos; });
  }
  [[nodiscard]] pid_t ListenerPid() const { return std::stoi(ReadFile(log)); }
  [[nodiscard]] pid_t DaemonPid() const {
    const std::string run = fs::directory_iterator(temporary)->path();
    return internal::CredentialsOfPeer(ConnectUnix(run + "/grpc.sock").get()).pid;
  }

  const TempDir dir;
  const std::string temporary = dir.path() + "/tmp";
  const std::string log = dir.path() + "/log";
  const std::string cli = ProgramPath("shapecache");
};

TEST_F(CliRunCommand, StreamsArgumentsAndTheExitCodePassThrough) {
  const CliRun run = Run({"--", "sh", "-c", R"(cat; printf '<%s>' "$@"; echo oops >&2; exit 42)",
                          "sh", "[1, 2]", "", "--", "--help", "stats"},
                         "input");

  EXPECT_EQ(run.out, "input<[1, 2]><><--><--help><stats>");
  EXPECT_THAT(run,
              Fails(42, "oops\nshapecache: no worker attached to a temporary pool of 256 MiB"));
}

TEST_F(CliRunCommand, CommandInheritsWhatItWouldWithoutIt) {
  const std::string script = R"(trap '' PIPE HUP CHLD; exec <&- 7</dev/null "$@")";
  // Each inspects itself. A shell would not do, since it blocks all signals while it forks.
  const Strings open_files = {"ls", "/proc/self/fd"};
  const Strings signals = {"grep", "-E", "Sig(Blk|Ign)", "/proc/self/status"};

  for (const Strings& command : {open_files, signals}) {
    const CliRun direct = InShell(script, command);
    EXPECT_EQ(direct.status, 0);
    EXPECT_EQ(InShell(script, Command(Strings{"--"} + command)).out, direct.out);
  }
}

TEST_F(CliRunCommand, ReportsWhatWasAskedForAndWhatThePoolTook) {
  const std::string keys = dir.path() + "/keys";
  std::ofstream(keys) << R"({"words":[2,1024,3,3,1,8192,1,99],"dims":[1]})" << '\n'
                      << R"({"words":[2,512,3,3,1,8192,1,99],"dims":[1]})" << '\n';

  const CliRun run =
      Run({"--memory-limit", "8m", "--", "sh", "-c",
           R"("$0" replay "$1" --workers 1 && "$0" replay "$1" --workers 1)", cli, keys});

  EXPECT_THAT(run, Fails(0, "workers attached to a temporary pool of 8 MiB\n"));
  EXPECT_THAT(run.err, AllOf(HasSubstr("4 TAD packs; with a table each, the pool's new packs would "
                                       "take 12 KiB\n"),
                             HasSubstr("with 8 KiB of tables")));
}

TEST_F(CliRunCommand, ReportsARangeForPacksThatWereEvictedAndMadeAgain) {
  const std::string keys = dir.path() + "/keys";
  std::ofstream(keys) << R"({"words":[2,65536,2,2,1,8192,1,99],"dims":[1]})" << '\n'
                      << R"({"words":[2,65536,3,3,1,8192,1,99],"dims":[1]})" << '\n';

  const CliRun run =
      Run({"--memory-limit", "1m", "--", cli, "replay", keys, "--workers", "1", "--repeat", "8"});

  EXPECT_THAT(run, Fails(0, "new packs would take between 512 KiB and 8 MiB\n"));
  EXPECT_THAT(run.err, HasSubstr("it evicted 15 packs"));
}

TEST_F(CliRunCommand, ReportsWhatTheHostsPoolHadBefore) {
  const TestDaemon daemon;
  const TadRef earlier =
      daemon.Connect().GetOrCreateTad(Shape::Dense(DType::kInt8, {4096, 2}), {1});
  const std::string keys = dir.path() + "/keys";
  std::ofstream(keys) << R"({"words":[2,1024,3,3,1,8192,1,99],"dims":[1]})" << '\n';

  const CliRun run =
      Run({"--runtime-dir", daemon.runtime_dir(), "--", cli, "replay", keys, "--workers", "1"});

  EXPECT_THAT(run, Fails(0, "new packs would take 8 KiB\n"));
  EXPECT_THAT(run.err, testing::ContainsRegex("from .* 32 KiB of tables to .* 40 KiB of tables"));
}

TEST_F(CliRunCommand, MakesNoReportAcrossARestartOfTheDaemon) {
  TestDaemon daemon;
  Strings command = Listener("USR1");
  command.insert(std::ranges::find(command, "--"), "--runtime-dir=" + daemon.runtime_dir());
  Process run = Process::Spawn(command, dir.path() + "/output");
  ASSERT_TRUE(Logs("started"));

  daemon.Kill();
  daemon.Start();
  run.Signal(SIGTERM);

  EXPECT_EQ(run.Wait(), 128 + SIGTERM);
  EXPECT_THAT(ReadFile(dir.path() + "/output"), HasSubstr("no report: the daemon was restarted"));
}

TEST_F(CliRunCommand, IgnoresTheVariablesThatOpenTheHostsDaemonToOthers) {
  const CliRun run = {RunProgram(Command({"--", "true"}), {"SHAPECACHE_SOCKET_GROUP=no-such-group",
                                                           "SHAPECACHE_TLS_CERT=/no/such/file"})};

  EXPECT_THAT(run, Fails(0, "a temporary pool"));
}

TEST_F(CliRunCommand, UsesTheHostsDaemonAndCountsFromItsOwnStart) {
  const TestDaemon daemon;
  const Client earlier = daemon.Connect();
  earlier.GetOrCreateTad(NumberedShape(0), {0});

  const CliRun run =
      Run({"--runtime-dir", daemon.runtime_dir(), "--memory-limit", "1m", "--", cli, "get", "7x7"});

  EXPECT_THAT(run, Fails(0, "no worker attached to the host's pool of 256 MiB"));
  EXPECT_THAT(run.err, HasSubstr("--memory-limit has no effect"));
  EXPECT_TRUE(earlier.Exists(Shape::Dense(DType::kFloat32, {7, 7})));
}

TEST_F(CliRunCommand, StartsNoDaemonWhenNoneIsWanted) {
  const Strings list = Command({"--", "ls", temporary});

  EXPECT_THAT(CliRun{RunProgram(list, {"SHAPECACHE_NO_DAEMON=1"})}, Prints(""));
  EXPECT_THAT(RunProgram(list, {"SHAPECACHE_NO_DAEMON=false"}).out, HasSubstr("shapecache-run-"));
}

TEST_F(CliRunCommand, KeepsTheUsersJavaOptions) {
  if (!fs::exists(ProgramPath("../lib/libshapecache-nd4j.so"))) {
    GTEST_SKIP() << "it needs the agent";
  }
  const CliRun run = {
      RunProgram(Command({"--", "printenv", "JAVA_TOOL_OPTIONS"}), {"JAVA_TOOL_OPTIONS=-Xmx1g"})};

  EXPECT_THAT(run.out, testing::MatchesRegex("-Xmx1g \"-agentpath:/.*/libshapecache-nd4j.so\"\n"));
}

TEST_F(CliRunCommand, RelaysSignalsAndEndsByTheCommandsOwn) {
  Process run = Process::Spawn(Listener("INT HUP USR1"), dir.path() + "/output");
  ASSERT_TRUE(Logs("started"));
  for (const auto& [signal, name] :
       {std::pair{SIGINT, "INT"}, {SIGHUP, "HUP"}, {SIGUSR1, "USR1"}}) {
    run.Signal(signal);
    EXPECT_TRUE(Logs(std::string("got ") + name));
  }

  run.Signal(SIGTERM);

  siginfo_t end{};
  waitid(P_PID, run.pid(), &end, WEXITED | WNOWAIT);
  EXPECT_EQ(end.si_code, CLD_KILLED);
  EXPECT_EQ(end.si_status, SIGTERM);
  EXPECT_TRUE(fs::is_empty(temporary));
}

TEST_F(CliRunCommand, StopsAndContinuesWithTheCommand) {
  Process run = StartJob(Listener("USR1"));
  ASSERT_TRUE(Logs("started"));

  run.Signal(SIGTSTP);
  ASSERT_TRUE(
      Eventually([&] { return StateOf(run.pid()) == 'T' && StateOf(ListenerPid()) == 'T'; }));
  run.Signal(SIGCONT);
  run.Signal(SIGUSR1);

  EXPECT_TRUE(Logs("got USR1"));
}

TEST_F(CliRunCommand, StopsWhenTheCommandStopsItself) {
  Process run = StartJob(Command({"--", "sh", "-c", "kill -TSTP $$; exit 7"}));

  ASSERT_TRUE(Eventually([&] { return StateOf(run.pid()) == 'T'; }));
  run.Signal(SIGCONT);

  EXPECT_EQ(run.Wait(), 7);
}

TEST_F(CliRunCommand, StopsWithTheCommandEvenIfItWasStartedToIgnoreControlZ) {
  Process run = StartJob(Strings{"sh", "-c", R"(trap '' TSTP; exec "$@")", "sh"} +
                         Command({"--", "sh", "-c", "kill -TTIN $$; exit 7"}));

  ASSERT_TRUE(Eventually([&] { return StateOf(run.pid()) == 'T'; }));
  run.Signal(SIGCONT);

  EXPECT_EQ(run.Wait(), 7);
}

TEST_F(CliRunCommand, StopsWithACommandThatIgnoresRequestsWhileItTidiesUp) {
  Process run = StartJob(Listener("WINCH", {"sh", "-c", R"(trap '' TSTP; exec "$@")", "sh"}));
  ASSERT_TRUE(Logs("started"));
  run.Signal(SIGTSTP);
  run.Signal(SIGWINCH);
  ASSERT_TRUE(Logs("got WINCH"));

  kill(ListenerPid(), SIGSTOP);

  EXPECT_TRUE(Eventually([&] { return StateOf(run.pid()) == 'T'; }));
}

TEST_F(CliRunCommand, StopsWithACommandThatCatchesTheRequestAndStopsLater) {
  Process run = StartJob(Listener("TSTP"));
  ASSERT_TRUE(Logs("started"));

  run.Signal(SIGTSTP);
  ASSERT_TRUE(Logs("got TSTP"));
  kill(ListenerPid(), SIGSTOP);

  EXPECT_TRUE(Eventually([&] { return StateOf(run.pid()) == 'T'; }));
}

TEST_F(CliRunCommand, StopsOnRequestIfSomebodyElseHasStoppedTheCommand) {
  Process run = StartJob(Listener("USR1"));
  ASSERT_TRUE(Logs("started"));
  kill(ListenerPid(), SIGSTOP);
  ASSERT_TRUE(
      Eventually([&] { return StateOf(ListenerPid()) == 'T' && StateOf(run.pid()) == 'S'; }));

  run.Signal(SIGTSTP);

  EXPECT_TRUE(Eventually([&] { return StateOf(run.pid()) == 'T'; }));
}

TEST_F(CliRunCommand, StopsWhenTheCommandIsStoppedBeforeItStarts) {
  TestDaemon daemon;
  daemon.process().Pause();  // The command waits for the first stats.
  Process run =
      StartJob(Command({"--runtime-dir", daemon.runtime_dir(), "--", "sh", "-c", "exit 7"}));
  const std::string pid = std::to_string(run.pid());
  const std::string children = "/proc/" + pid + "/task/" + pid + "/children";
  ASSERT_TRUE(Eventually([&] { return !ReadFile(children).empty(); }));

  kill(-run.pid(), SIGTSTP);
  daemon.process().Resume();
  ASSERT_TRUE(Eventually([&] { return StateOf(run.pid()) == 'T'; }));
  kill(-run.pid(), SIGCONT);

  EXPECT_EQ(run.Wait(), 7);
}

TEST_F(CliRunCommand, ControlZStopsAllOfACommandThatHasMadeItsOwnGroup) {
  const Terminal terminal;
  // The shell runs the job, and continues it after a line has been typed.
  Process shell = terminal.Start(Strings{"bash", "-mc", R"("$@"; read; fg)", "bash"} +
                                 Listener("INT", {"timeout", "100"}));
  ASSERT_TRUE(Logs("started"));

  terminal.PressControlZ();
  EXPECT_TRUE(Eventually([&] { return StateOf(ListenerPid()) == 'T'; }));
  terminal.Type("\n");
  EXPECT_TRUE(Eventually([&] { return StateOf(ListenerPid()) != 'T'; }));

  kill(ListenerPid(), SIGKILL);
  shell.Wait();
}

TEST_F(CliRunCommand, KeepsRunningIfTheCommandDoesNotStop) {
  Process run = StartJob(Listener("TSTP WINCH"));
  ASSERT_TRUE(Logs("started"));

  run.Signal(SIGTSTP);
  ASSERT_TRUE(Logs("got TSTP"));
  run.Signal(SIGWINCH);

  EXPECT_TRUE(Logs("got WINCH"));
}

TEST_F(CliRunCommand, ControlCReachesACommandThatHasLeftTheProcessGroup) {
  const Terminal terminal;
  Process run = terminal.Start(Listener("INT", {"setsid"}));
  ASSERT_TRUE(Logs("started"));

  terminal.PressControlC();

  EXPECT_TRUE(Logs("got INT"));
}

TEST_F(CliRunCommand, ControlCReachesTheCommandOnceAndSparesTheDaemon) {
  const Terminal terminal;
  Process run = terminal.Start(Listener("INT WINCH"));
  ASSERT_TRUE(Logs("started"));
  const pid_t daemon = DaemonPid();

  // While it is stopped, a relayed signal could not merge with the terminal's own.
  run.Pause();
  terminal.PressControlC();
  ASSERT_TRUE(Logs("got INT"));
  run.Resume();
  run.Signal(SIGWINCH);  // Pending signals are taken lowest first, so this is relayed last.

  ASSERT_TRUE(Logs("got WINCH"));
  EXPECT_THAT(ReadFile(log), testing::EndsWith("started\ngot INT\ngot WINCH\n"));
  EXPECT_NE(StateOf(daemon), 'X');
}

TEST_F(CliRunCommand, LeavesNothingBehindWhenItIsKilled) {
  Process run = Process::Spawn(Listener("TERM"), dir.path() + "/output");
  ASSERT_TRUE(Logs("started"));
  const pid_t daemon = DaemonPid();

  run.Signal(SIGKILL);

  EXPECT_TRUE(Eventually([&] { return StateOf(daemon) == 'X' && StateOf(ListenerPid()) == 'X'; }));
}

TEST_F(CliRunCommand, CommandOutlivesTheDaemon) {
  Process run = Process::Spawn(Listener("USR1"), dir.path() + "/output");
  ASSERT_TRUE(Logs("started"));

  kill(DaemonPid(), SIGKILL);
  run.Signal(SIGUSR1);
  ASSERT_TRUE(Logs("got USR1"));
  run.Signal(SIGTERM);

  EXPECT_EQ(run.Wait(), 128 + SIGTERM);
  EXPECT_THAT(ReadFile(dir.path() + "/output"), HasSubstr("there is no report"));
}

TEST_F(CliRunCommand, FailuresOfItsOwnNameTheirCause) {
  EXPECT_THAT(Run({"--", "no-such-program"}), Fails(127, "cannot run no-such-program: No such"));
  EXPECT_THAT(Run({"--", "no-such-program"}).err, Not(HasSubstr("worker")));
  EXPECT_THAT(Run({"--", dir.path()}), Fails(126, "Permission denied"));
  EXPECT_THAT(Run({"--memory-limit", "1", "--", "true"}), Fails(125, "256"));
  EXPECT_THAT(Run({"--memory-limit", "lots", "--", "true"}),
              Fails(2, "--memory-limit: cannot read"));
  EXPECT_THAT(Run({"java", "-jar", "job.jar"}), Fails(2, "the command comes after --"));
  EXPECT_THAT(Run({"--"}), Fails(2, "the command comes after --"));
  EXPECT_THAT(Run({"--target", "localhost:1", "--", "true"}), Fails(2, "run has no --target"));
}

}  // namespace
}  // namespace shapecache::test
