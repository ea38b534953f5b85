// The daemon on a real host: cleaners, signals, limits, namespaces and sandboxes.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <functional>

#include <google/protobuf/empty.pb.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include "tests/integration/server/startup.h"

namespace shapecache::test {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool kSanitized = true;
#else
constexpr bool kSanitized = false;
#endif

bool KernelIsAtLeast(int major, int minor) {
  std::pair<int, int> version;
  char dot = 0;
  std::ifstream("/proc/sys/kernel/osrelease") >> version.first >> dot >> version.second;
  return version >= std::pair(major, minor);
}

// From now on the call fails with EPERM, in this process and in those that it starts.
void DenySystemCall(uint32_t number) {
  std::array<sock_filter, 4> steps = {{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog filter{.len = steps.size(), .filter = steps.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) {
    internal::ThrowErrno("cannot install a seccomp filter");
  }
}

// Opens `count` reflection streams, each of which occupies one of the daemon's threads, and runs
// `then` while they are open.
void WithReflectionStreams(const std::string& runtime_dir, int count,
                           const std::function<void()>& then) {
  using Message = google::protobuf::Empty;  // The reply to it is an error, which will do.
  grpc::TemplatedGenericStub<Message, Message> stub(grpc::CreateChannel(
      "unix:" + runtime_dir + "/grpc.sock", grpc::InsecureChannelCredentials()));
  grpc::CompletionQueue queue;
  const auto await = [&] {
    void* tag = nullptr;
    bool ok = false;
    return queue.Next(&tag, &ok) && ok;
  };
  std::vector<grpc::ClientContext> contexts(count);
  std::vector<std::unique_ptr<grpc::ClientAsyncReaderWriter<Message, Message>>> streams;
  for (grpc::ClientContext& context : contexts) {
    context.set_deadline(std::chrono::system_clock::now() + std::chrono::minutes(1));
    auto& stream = *streams.emplace_back(stub.PrepareCall(
        &context, "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", &queue));
    Message message;
    stream.StartCall(&stream);
    ASSERT_TRUE(await());
    stream.Write(message, &stream);
    ASSERT_TRUE(await());
    stream.Read(&message, &stream);
    ASSERT_TRUE(await()) << "stream " << streams.size();
  }
  then();
}

class Host : public Startup {
 protected:
  [[nodiscard]] Strings Cli(const std::string& command) const {
    return {cli, command, "--timeout=60", "--runtime-dir=" + run_dir()};
  }

  void ExpectToServe() const {
    EXPECT_TRUE(Connect().GetOrCreate(NumberedShape(1)).is_shared());
    EXPECT_EQ(RunProgram(Cli("health")).status, 0);
  }

  // Unlike Process::Wait, this fails if the daemon hangs.
  static int ExitStatus(Process& daemon) {
    return Eventually([&] { return !daemon.running(); }, std::chrono::seconds(30)) ? daemon.Wait()
                                                                                   : -1;
  }

  // Returns true if the daemon serves and stops well. Otherwise it must exit with 1 and `cause`.
  bool ServesOrSays(const Strings& command, const std::string& cause) const {
    SCOPED_TRACE(testing::PrintToString(command));
    fs::remove(Path("log"));
    Process daemon = Process::Spawn(command, Path("log"));
    EXPECT_TRUE(
        Eventually([&] { return !daemon.running() || Logged("ready"); }, std::chrono::seconds(30)));
    const bool ready = Logged("ready");
    if (ready) {
      ExpectToServe();
      daemon.Signal(SIGTERM);
    } else {
      EXPECT_THAT(log(), HasSubstr(cause));
    }
    EXPECT_EQ(ExitStatus(daemon), ready ? 0 : 1) << log();
    EXPECT_FALSE(fs::exists(run_dir() + "/daemon.lock"));
    return ready;
  }

  [[nodiscard]] int NumberAfter(const std::string& words) const {
    return std::stoi(log().substr(log().find(words) + words.size()));
  }

  // Other users may not reach the build directory.
  void CopyPrograms() {
    for (std::string* path : {&program, &cli}) {
      const std::string copy = Path(fs::path(*path).filename());
      fs::copy_file(*path, copy);
      *path = copy;
    }
  }

  std::string cli = ProgramPath("shapecache");
};

TEST_F(Host, SystemdTmpfilesSparesALiveDirectory) {
  if (!Installed("systemd-tmpfiles")) GTEST_SKIP() << "systemd-tmpfiles is not on PATH";
  const std::string dir = Path("tmp/run/");
  fs::create_directory(Path("tmp"));
  Process daemon = Start(Daemon({"--runtime-dir=" + Path("tmp/run")}));
  std::ofstream(dir + "other") << "not the daemon's";
  // Each file is newer than the daemon's, so those are old enough to go once it has gone.
  const auto clean_until_gone = [&](const std::string& cleaned, const std::string& file) {
    std::ofstream(Path("rule")) << "e " << cleaned << " - - - 1s\n";
    return Eventually([&] {
      RunProgram({"systemd-tmpfiles", "--clean", Path("rule")});
      return !fs::exists(file);
    });
  };
  std::ofstream(Path("tmp/newest")) << "outside";

  ASSERT_TRUE(clean_until_gone(Path("tmp"), Path("tmp/newest")));
  EXPECT_TRUE(fs::exists(dir + "other")) << "a rule for a parent skips the whole directory";
  ASSERT_TRUE(clean_until_gone(dir, dir + "other"));

  for (const char* name : {"client.sock", "grpc.sock", "fork.lock", "daemon.lock"}) {
    EXPECT_TRUE(fs::exists(dir + name)) << name;
  }
  EXPECT_TRUE(daemon.running());
}

TEST_F(Host, ADirectoryThatACleanerHasLockedIsLockedAfterIt) {
  fs::create_directory(run_dir());
  const internal::UniqueFd cleaner(open(run_dir().c_str(), O_RDONLY | O_CLOEXEC));
  ASSERT_EQ(flock(cleaner.get(), LOCK_EX), 0);

  const Process daemon = Start(Daemon());

  EXPECT_TRUE(Eventually([&] {
    const bool free = flock(cleaner.get(), LOCK_EX | LOCK_NB) == 0;
    flock(cleaner.get(), LOCK_UN);
    return !free;
  }));
}

TEST_F(Host, ADaemonThatLosesAFileSaysSoAndExitsWith1) {
  const std::string dir = run_dir();
  const std::vector<std::pair<std::string, std::function<void()>>> losses = {
      {"client.sock", [&] { fs::remove(dir + "/client.sock"); }},
      {"grpc.sock", [&] { fs::rename(dir + "/grpc.sock", Path("moved.sock")); }},
      {"daemon.lock", [&] { fs::remove(dir + "/daemon.lock"); }},
      {"", [&] { fs::remove_all(dir); }},
      {"", [&] { fs::rename(dir, Path("moved")); }},
  };
  for (const auto& [file, lose] : losses) {
    Process daemon = Start(Daemon());
    const ShapeRef held = Connect().GetOrCreate(NumberedShape(1));

    daemon.Pause();
    lose();
    daemon.Resume();

    ASSERT_EQ(ExitStatus(daemon), 1) << log();
    EXPECT_THAT(log(),
                AllOf(HasSubstr(std::string("error stopping: ").append(dir).append("/" + file)),
                      HasSubstr("was removed, moved or replaced")));
    EXPECT_TRUE(!fs::exists(dir) || fs::is_empty(dir));
    EXPECT_EQ(Shape(held), NumberedShape(1));
  }
}

TEST_F(Host, ADaemonWhoseFileIsReplacedExitsAndLeavesTheNewFile) {
  Process daemon = Start(Daemon());
  std::ofstream(Path("other")) << "data";

  fs::rename(Path("other"), run_dir() + "/fork.lock");

  ASSERT_EQ(ExitStatus(daemon), 1);
  EXPECT_THAT(log(), HasSubstr("fork.lock was removed, moved or replaced"));
  EXPECT_EQ(ReadFile(run_dir() + "/fork.lock"), "data");
}

TEST_F(Host, ItCarriesOnAfterSighup) {
  Process daemon = Start(Strings{"env", "--default-signal=HUP"} + Daemon());

  daemon.Signal(SIGHUP);

  ExpectToServe();
  daemon.Signal(SIGTERM);
  EXPECT_EQ(daemon.Wait(), 0);
}

TEST_F(Host, UnderAnyLimitOnThreadsItServesOrNamesTheLimit) {
  if (geteuid() != 0) GTEST_SKIP() << "a user with no other processes needs root";
  CopyPrograms();
  const User user{.uid = static_cast<uid_t>(2'000'000 + getpid()), .extra_group = kGroup};
  const auto under = [&](int limit) {
    // The leak check needs a thread of its own.
    return As(user) +
           Strings{"env", "LSAN_OPTIONS=detect_leaks=0", "prlimit",
                   "--nproc=" + std::to_string(limit)} +
           Daemon({"--metrics-listen=127.0.0.1:0"});
  };
  const auto serves_under = [&](int limit) {
    return ServesOrSays(under(limit), "raise `ulimit -u`");
  };

  for (const int limit : {1, 12, 17, 22}) ASSERT_FALSE(serves_under(limit) || HasFailure());

  const int idle = NumberAfter("the daemon needs ");
  const int busy = NumberAfter("and up to ");
  EXPECT_FALSE(serves_under(idle - 1));
  for (const int limit : {idle, busy - 1}) {
    EXPECT_TRUE(serves_under(limit)) << log();
    EXPECT_THAT(log(), HasSubstr("may hang under load"));
  }

  const Process daemon = Start(under(busy));
  EXPECT_THAT(log(), Not(HasSubstr("ulimit -u")));
  WithReflectionStreams(run_dir(), 28, [this] { ExpectToServe(); });
}

TEST_F(Host, UnderAnyLimitOnAddressSpaceItServesOrNamesTheLimit) {
  if (kSanitized) GTEST_SKIP() << "the sanitizer's shadow needs terabytes of addresses";
  const auto serves_under = [&](uint64_t limit) {
    return ServesOrSays(Strings{"prlimit", "--as=" + std::to_string(limit)} + Daemon(),
                        "raise `ulimit -v`, or lower --memory-limit");
  };
  ASSERT_FALSE(serves_under(200_MiB));
  const uint64_t needed = NumberAfter("needs at least ") * 1_MiB;
  EXPECT_FALSE(serves_under(needed - 2_MiB));
  for (const uint64_t spare : {2_MiB, 50_MiB, 100_MiB, 200_MiB, 400_MiB}) {
    EXPECT_TRUE(serves_under(needed + spare));
  }
}

TEST_F(Host, UnderAnyLimitOnDataItServesOrNamesTheLimit) {
  if (kSanitized) GTEST_SKIP() << "the sanitizer's shadow counts as data";
  const auto serves_under = [&](uint64_t limit) {
    return ServesOrSays(Strings{"prlimit", "--data=" + std::to_string(limit)} + Daemon(),
                        "the limit on data is");
  };
  EXPECT_FALSE(serves_under(20_MiB));
  EXPECT_FALSE(serves_under(128_MiB)) << "the heap alone may need that much";
  EXPECT_TRUE(serves_under((NumberAfter("the daemon needs ") + 2) * 1_MiB));
}

TEST_F(Host, TooFewOpenFilesAreNamed) {
  for (const int limit : {8, 16, 27, 63}) {
    EXPECT_FALSE(ServesOrSays(Strings{"prlimit", "--nofile=" + std::to_string(limit)} + Daemon(),
                              "raise `ulimit -Hn`"));
  }
}

TEST_F(Host, WithNoStandardStreamsItsLogGoesIntoNoOtherFile) {
  const Process daemon = Process::Spawn(
      Strings{"sh", "-c", R"(exec "$@" <&- >&- 2>&-)", "sh"} + Daemon(), Path("log"));
  ASSERT_TRUE(Eventually([&] { return RunProgram(Cli("health")).status == 0; }));

  EXPECT_EQ(fs::read_symlink("/proc/" + std::to_string(daemon.pid()) + "/fd/2"), "/");
  EXPECT_THAT(ReadFile(run_dir() + "/daemon.lock"), Not(HasSubstr("ready")));
}

TEST_F(Host, TheCapOnClientsFitsTheLimitOnAddressSpace) {
  if (kSanitized) GTEST_SKIP() << "the sanitizer's shadow needs terabytes of addresses";
  const Process daemon = Start(Strings{"prlimit", "--as=" + std::to_string(900_MiB)} + Daemon());
  ASSERT_THAT(log(), HasSubstr("the limit on address space is 900 MiB"));

  std::vector<Client> clients;
  try {
    while (clients.size() < 1024) clients.push_back(Connect());
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::kExhausted) << error.what();
  }

  EXPECT_THAT(log(),
              testing::ContainsRegex("--max-clients " + std::to_string(clients.size()) + "\\s"));
  EXPECT_EQ(RunProgram(Cli("stats")).status, 0);
}

TEST_F(Host, AMissingProcIsNamed) {
  if (kSanitized) GTEST_SKIP() << "the sanitizer itself needs /proc";
  const Strings without_proc = {
      "unshare", "--mount", "sh", "-ec", R"(mount -t tmpfs none /proc; exec "$@")", "sh"};
  if (RunProgram(without_proc + Strings{"true"}).status != 0) {
    GTEST_SKIP() << "this user may not make a mount namespace";
  }
  EXPECT_FALSE(ServesOrSays(without_proc + Daemon(), "mount /proc"));
}

TEST_F(Host, ALimitOnFileSizeBelowThePoolIsNamed) {
  EXPECT_FALSE(ServesOrSays(Strings{"prlimit", "--fsize=" + std::to_string(100_MiB)} + Daemon(),
                            "ulimit -f"));
}

TEST_F(Host, ALimitOnFileSizeBelowALeaseIsNamed) {
  EXPECT_FALSE(ServesOrSays(Strings{"prlimit", "--fsize=" + std::to_string(1_MiB)} +
                                Daemon({"--memory-limit=1MiB", "--max-handles=1000000"}),
                            "raise `ulimit -f`, or lower --max-handles"));
}

TEST_F(Host, ALimitOnFileSizeThatOnlyShortensLeasesGetsAWarning) {
  EXPECT_TRUE(ServesOrSays(
      Strings{"prlimit", "--fsize=" + std::to_string(1_MiB)} + Daemon({"--memory-limit=1MiB"}),
      ""));
  EXPECT_THAT(log(),
              HasSubstr("(raise `ulimit -f`): workers have room for fewer handles and pins"));
}

TEST_F(Host, ALogThatHasReachedTheLimitOnFileSizeDoesNotKillIt) {
  std::ofstream(Path("log")) << std::string(1_MiB, '\n');
  Process daemon = Process::Spawn(
      Strings{"prlimit", "--fsize=" + std::to_string(1_MiB)} + Daemon({"--memory-limit=1MiB"}),
      Path("log"));

  ASSERT_TRUE(
      Eventually([&] { return !daemon.running() || RunProgram(Cli("health")).status == 0; }));
  daemon.Signal(SIGTERM);

  EXPECT_EQ(daemon.Wait(), 0);
  EXPECT_EQ(fs::file_size(Path("log")), 1_MiB);
}

TEST_F(Host, MetricsAreServedOnIpv6) {
  if (ReadFile("/proc/net/if_inet6").find(" lo\n") == std::string::npos) {
    GTEST_SKIP() << "this host has no IPv6 loopback address";
  }
  const Process daemon = Start(Daemon({"--metrics-listen=[::1]:0"}));
  const std::string url = "http://[::1]:" + std::to_string(NumberAfter("[::1]:")) + "/metrics";

  EXPECT_THAT(RunProgram({"curl", "--silent", "--noproxy", "*", url}).out,
              HasSubstr("shapecache_build_info"));
}

TEST_F(Host, ItIsNeverReadyIfGrpcDropsItsConnections) {
  Process daemon = Process::Fork([&] {
    DenySystemCall(SYS_getpeername);  // gRPC asks this of each connection that it is given.
    return Process::Spawn(Daemon(), Path("log")).Wait();
  });

  EXPECT_EQ(ExitStatus(daemon), 1);
  EXPECT_THAT(log(), AllOf(HasSubstr("own gRPC call got no answer"), Not(HasSubstr("ready"))));
  EXPECT_THAT(log(), HasSubstr("warning gRPC: ")) << "the library's own message is forwarded";
}

TEST_F(Host, AnUnmappedUserMayNotClearADaemonThatIsNobodyInItsNamespace) {
  const Strings as_nobody =
      As(kOwner) + Strings{"unshare", "--map-user=65534", "--map-group=65534"};
  if (RunProgram(as_nobody + Strings{"true"}).status != 0) {
    GTEST_SKIP() << "this needs root, and user namespaces for other users";
  }
  CopyPrograms();
  const Process daemon = Start(as_nobody + Daemon({"--socket-mode=666"}));
  Connect().GetOrCreate(NumberedShape(1));

  const Finished clear = RunProgram(As(kOutsider) + Cli("clear"));

  EXPECT_EQ(clear.status, 3);
  EXPECT_THAT(clear.err, HasSubstr("only the daemon's own user and root may clear"));
  EXPECT_EQ(Connect().Stats().shapes.entries, 1);
  EXPECT_EQ(RunProgram(As(kOutsider) + Cli("stats")).status, 0);
  if (KernelIsAtLeast(6, 5)) {
    const Strings inside = {"nsenter", "--user", "--preserve-credentials",
                            "--target=" + std::to_string(daemon.pid())};
    const Finished own = RunProgram(As(kOwner) + inside + Cli("clear"));
    EXPECT_EQ(own.status, 0) << own.err;
  }
}

TEST_F(Host, NobodyMayClearItsOwnDaemonOutsideANamespace) {
  if (geteuid() != 0 || ReadFile("/proc/self/uid_map").find("4294967295") == std::string::npos) {
    GTEST_SKIP() << "this needs root in the initial user namespace";
  }
  CopyPrograms();
  const Strings as_nobody = As({.uid = 65534, .extra_group = 65534});
  const Process daemon = Start(as_nobody + Daemon());

  EXPECT_EQ(RunProgram(as_nobody + Cli("clear")).status, 0);
}

TEST_F(Host, ItWarnsOfAWriteSealThatIsNotEnforced) {
  constexpr const char* kWarning = "write seal but does not enforce it";
  static_cast<void>(Start(Daemon()));
  EXPECT_THAT(log(), Not(HasSubstr(kWarning)));

  if (kSanitized) GTEST_SKIP() << "the sanitizer's shadow is too slow to map under gVisor";
  const Strings in_gvisor = {"runsc", "--root=" + Path("runsc"), "--network=none",
                             "--ignore-cgroups", "do"};
  if (RunProgram(in_gvisor + Strings{"true"}).status != 0) GTEST_SKIP() << "runsc cannot run here";
  // The missing file ends the daemon, and with it the sandbox, once the pool is made.
  const Finished sandboxed = RunProgram(
      in_gvisor + Daemon({"--runtime-dir=" + Path("sandboxed"), "--preload=" + Path("missing")}));

  EXPECT_THAT(sandboxed.err, AllOf(HasSubstr(kWarning), HasSubstr(Path("missing"))));
}

}  // namespace
}  // namespace shapecache::test
