// Flags, the runtime directory, and what a start and a stop leave behind.
#include "tests/integration/server/startup.h"

#include <grp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/os/unix_socket.h"
#include "tests/integration/server/rpc.h"

namespace shapecache::test {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

struct stat Stat(const std::string& path) {
  struct stat status {};
  EXPECT_EQ(lstat(path.c_str(), &status), 0) << path;
  return status;
}

mode_t ModeOf(const std::string& path) { return Stat(path).st_mode & 07777; }

std::string NextNotification(const internal::UniqueFd& manager) {
  std::array<char, 64> text{};
  EXPECT_TRUE(Eventually([&] { return recv(manager.get(), text.data(), 63, MSG_DONTWAIT) > 0; }));
  return text.data();
}

class OtherUsers : public Startup {
 protected:
  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "acting as other users needs root";
    fs::copy_file(program, Path("shapecached"));  // They may not reach the build directory.
    program = Path("shapecached");
  }

  [[nodiscard]] grpc::StatusCode Clear(const User& user) const {
    return StatusOf([&] { Rpc(run_dir(), user).Call(&Stub::Clear); }).error_code();
  }

  // 0 if the user's worker gets a shared handle, and else the error's code.
  [[nodiscard]] int Work(const User& user) const {
    return Process::Fork([&] {
             if (setgroups(1, &user.extra_group) != 0 || setgid(user.uid) != 0 ||
                 setuid(user.uid) != 0) {
               return 100;
             }
             try {
               Connect().GetOrCreate(NumberedShape(1));
               return 0;
             } catch (const Error& error) {
               return static_cast<int>(error.code());
             }
           })
        .Wait();
  }
};

TEST_F(Startup, BadFlagsAreNamed) {
  const std::vector<std::pair<Strings, std::string>> faults = {
      {{"--memory-limit=lots"}, "--memory-limit"},
      {{"--memory-limit=1KiB"}, "1 KiB is out of range"},
      {{"--socket-mode=0999"}, "not an octal mode"},
      {{"--socket-group=no\nsuch"}, "there is no group \"no\\x0asuch\""},
      {{"--metrics-listen=17420"}, "is not HOST:PORT"},
      {{"--grpc-listen=127.0.0.1:65536"}, "is not HOST:PORT"},
      {{"--grpc-listen=0.0.0.0:0"}, "not a loopback address"},
      {{"--grpc-listen=[::]:0"}, "not a loopback address"},
      {{"--grpc-listen=127.0.0.1:0", "--tls-cert=a", "--tls-key=b"}, "must be given together"},
      {{"--max-clients=0"}, "--max-clients"},
      {{"--max-handles=-1"}, "--max-handles"},
      {{"--log-level=loud"}, "--log-level"},
      {{"--no-such-flag"}, "--no-such-flag"},
      {{"--preload=" + Path("missing")}, Path("missing")},
      {{"--runtime-dir=" + Path(std::string(100, 'x'))}, "too long"},
  };
  for (const auto& [flags, cause] : faults) ExpectRefusal(Daemon(flags), 2, HasSubstr(cause));
}

TEST_F(Startup, VariablesStandInForAbsentFlags) {
  const Process daemon = Start({program, "--memory-limit", "2m"},
                               {"SHAPECACHE_RUNTIME_DIR=" + run_dir(), "SHAPECACHE_MEMORY_LIMIT=1m",
                                "SHAPECACHE_METRICS_LISTEN=off", "SHAPECACHE_SOCKET_MODE=0600"});

  EXPECT_EQ(Connect().Stats().memory.limit_bytes, 2_MiB);
  EXPECT_EQ(ModeOf(run_dir() + "/client.sock"), 0600);
}

TEST_F(Startup, ABadValueInAVariableIsNamed) {
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"SHAPECACHE_LOG_LEVEL=loud", "--log-level: \"loud\" is not one of debug, info,"},
      {"SHAPECACHE_LOG_FORMAT=xml", "--log-format: \"xml\" is not one of text, json"},
      {"SHAPECACHE_MEMORY_LIMIT=lots", "--memory-limit"},
      {"SHAPECACHE_MAX_HANDLES=0", "--max-handles"},
      {"SHAPECACHE_GRPC_INSECURE=maybe", "--grpc-insecure"},
  };
  for (const auto& [variable, cause] : faults) {
    ExpectRefusal(Strings{"env", variable} + Daemon(), 2, HasSubstr(cause));
  }
}

TEST_F(Startup, AVariableThatSaysFalseDoesNotSetItsSwitch) {
  ExpectRefusal(Strings{"env", "SHAPECACHE_GRPC_INSECURE=false"} + Daemon({"--grpc-listen=:0"}), 2,
                HasSubstr("not a loopback address"));
}

TEST_F(Startup, HelpAndVersionStartNothing) {
  EXPECT_EQ(RunProgram(Daemon({"--version"})).out, "shapecached " SHAPECACHE_VERSION "\n");
  EXPECT_THAT(RunProgram(Daemon({"--help"})).out,
              AllOf(HasSubstr("SHAPECACHE_MAX_CLIENTS"), Not(HasSubstr("collide"))));
  EXPECT_FALSE(fs::exists(run_dir()));
}

TEST_F(Startup, ModesDoNotDependOnTheUmask) {
  const Process daemon = Start(Strings{"sh", "-c", R"(umask 077; exec "$@")", "sh"} + Daemon());

  EXPECT_EQ(ModeOf(run_dir()), 0755);
  EXPECT_EQ(ModeOf(run_dir() + "/daemon.lock"), S_ISVTX | 0600);
  EXPECT_EQ(ModeOf(run_dir() + "/fork.lock"), S_ISVTX | 0660);
  for (const char* name : {"/client.sock", "/grpc.sock"}) {
    EXPECT_EQ(ModeOf(run_dir() + name), 0660) << name;
  }
  EXPECT_THAT(log(), Not(HasSubstr("serving gRPC on"))) << "TCP is off by default";
}

TEST_F(Startup, ASignalStopsItCleanlyAndHandlesStayValid) {
  for (const int signal : {SIGTERM, SIGINT}) {
    Process daemon = Start(Daemon());
    const Shape shape = NumberedShape(signal);
    const ShapeRef held = Connect().GetOrCreate(shape);

    daemon.Signal(signal);

    EXPECT_EQ(daemon.Wait(), 0) << log();
    EXPECT_TRUE(fs::is_empty(run_dir()));
    EXPECT_EQ(Shape(held), shape);
  }
}

TEST_F(Startup, AKilledDaemonsFilesAreReplaced) {
  Process daemon = Start(Daemon());
  fs::create_hard_link(run_dir() + "/fork.lock", Path("old.lock"));
  daemon.Signal(SIGKILL);
  daemon.Wait();

  daemon = Start(Daemon());

  EXPECT_TRUE(Connect().GetOrCreate(NumberedShape(1)).is_shared());
  EXPECT_FALSE(fs::equivalent(run_dir() + "/fork.lock", Path("old.lock")));
}

TEST_F(Startup, AFileInASocketsPlaceIsLeftAlone) {
  fs::create_directory(Path("mine"));
  std::ofstream(Path("mine/grpc.sock")) << "data";

  ExpectRefusal(Daemon({"--runtime-dir=" + Path("mine")}), 1, HasSubstr("grpc.sock is in the way"));

  EXPECT_EQ(ReadFile(Path("mine/grpc.sock")), "data");
  EXPECT_EQ(std::distance(fs::directory_iterator(Path("mine")), {}), 1);
}

TEST_F(Startup, ASecondDaemonLeavesTheFirstUntouched) {
  const TestDaemon first({.metrics_listen = "127.0.0.1:0", .flags = {"--grpc-listen=127.0.0.1:0"}});
  const auto inodes = [&] {
    std::map<std::string, ino_t> files;
    for (const auto& file : fs::directory_iterator(first.runtime_dir())) {
      files[file.path()] = Stat(file.path()).st_ino;
    }
    return files;
  };
  const auto before = inodes();

  ExpectRefusal(Daemon({"--runtime-dir=" + first.runtime_dir()}), 1,
                HasSubstr("another shapecached is running in " + first.runtime_dir()));
  for (const auto& [flag, port] : {std::pair("--metrics-listen", MetricsPort(first.log())),
                                   std::pair("--grpc-listen", GrpcPort(first.log()))}) {
    const std::string address = "127.0.0.1:" + std::to_string(port);
    ExpectRefusal(Daemon({flag, address}), 1,
                  AllOf(HasSubstr(address + ": another program listens there"), HasSubstr(flag)));
  }

  EXPECT_EQ(inodes(), before);
  EXPECT_TRUE(first.Connect().GetOrCreate(NumberedShape(1)).is_shared());
  EXPECT_EQ(Scrape(first).at(R"(shapecache_entries{cache="shape"})"), 1);
}

TEST_F(Startup, AMissingParentIsNamedWithARemedy) {
  ExpectRefusal(Daemon({"--runtime-dir=" + run_dir() + "/deeper"}), 1,
                HasSubstr(run_dir() + "/deeper: No such file or directory; create its parent"));
}

TEST_F(Startup, PreloadSkipsBadLinesAndIsDoneBeforeReady) {
  std::ofstream(Path("keys")) << R"({"dtype":"float32","shape":[2,3]})"
                              << "\nnot json\n"
                              << R"({"dtype":"int8","shape":[4,3],"dims":[-1]})";

  const Process daemon =
      Start(Daemon({"--preload", Path("keys"), "--preload",
                    SHAPECACHE_SOURCE_DIR "/tests/data/traces/resnet50.keys.jsonl.gz"}));

  EXPECT_EQ(Connect().Stats().tads.entries, 1 + 1244);
  EXPECT_TRUE(Connect().Exists(Shape::Dense(DType::kFloat32, {2, 3})));
  EXPECT_THAT(log(), AllOf(HasSubstr(Path("keys") + ":2: "), HasSubstr("2 interned, 1 skipped")));
}

TEST_F(Startup, ASignalEndsAnEndlessPreload) {
  ASSERT_EQ(mkfifo(Path("keys").c_str(), 0600), 0);
  const Process writer = Process::Spawn(
      {"sh", "-c", R"(exec yes '{"dtype":"int8","shape":[1]}' > "$0")", Path("keys")}, "/dev/null");
  Process daemon = Process::Spawn(Daemon({"--preload", Path("keys")}), Path("log"));
  ASSERT_TRUE(Eventually([&] { return fs::exists(run_dir() + "/grpc.sock"); }));

  daemon.Signal(SIGTERM);

  EXPECT_EQ(daemon.Wait(), 0);
  EXPECT_FALSE(Logged("ready"));
  EXPECT_FALSE(fs::exists(run_dir()));
}

TEST_F(Startup, SystemdIsToldOfReadinessAndOfTheStop) {
  const internal::UniqueFd manager(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ASSERT_TRUE(internal::BindToPath(manager.get(), Path("notify")));

  const Process daemon = Process::Spawn(Daemon(), Path("log"), {"NOTIFY_SOCKET=" + Path("notify")});

  EXPECT_EQ(NextNotification(manager), "READY=1");
  EXPECT_TRUE(Connect().GetOrCreate(NumberedShape(1)).is_shared());
  daemon.Signal(SIGTERM);
  EXPECT_EQ(NextNotification(manager), "STOPPING=1");
}

TEST_F(Startup, SystemdIsAlsoToldAtAnAbstractAddress) {
  const std::string name = Path("notify");
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(&address.sun_path[1], name.size());
  const internal::UniqueFd manager(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ASSERT_EQ(bind(manager.get(), reinterpret_cast<const sockaddr*>(&address),
                 offsetof(sockaddr_un, sun_path) + 1 + name.size()),
            0);

  const Process daemon = Start(Daemon(), {"NOTIFY_SOCKET=@" + name});

  EXPECT_EQ(NextNotification(manager), "READY=1");
}

TEST_F(Startup, ANotificationThatCannotBeSentIsOnlyLogged) {
  const Process daemon = Start(Daemon(), {"NOTIFY_SOCKET=" + Path("missing")});

  EXPECT_TRUE(Connect().GetOrCreate(NumberedShape(1)).is_shared());
  EXPECT_THAT(log(), HasSubstr("cannot send READY=1 to $NOTIFY_SOCKET: No such file"));
}

TEST_F(Startup, TheSoftDescriptorLimitIsRaisedAndTheCapsFitTheHardOne) {
  const Process daemon = Start(Strings{"prlimit", "--nofile=32:1024"} + Daemon());
  EXPECT_THAT(log(), HasSubstr("open files is 1024"));

  std::vector<Client> clients;
  try {
    while (clients.size() < 1024) clients.push_back(Connect());
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::kExhausted) << error.what();
  }

  EXPECT_GT(clients.size(), 32);
  EXPECT_THAT(log(), HasSubstr("--max-clients " + std::to_string(clients.size()) + " "));
}

TEST_F(Startup, AVeryLowDescriptorLimitStillServes) {
  const Process daemon = Start(Strings{"prlimit", "--nofile=64"} + Daemon());
  EXPECT_TRUE(Connect().GetOrCreate(NumberedShape(1)).is_shared());
}

// In namespaces of the test's own, so that nothing else sees the mounts or reaches the port.
class Namespaced : public Startup {
 protected:
  void SetUp() override {
    if (RunProgram(After("true") + Strings{"true"}).status != 0) {
      GTEST_SKIP() << "this user may not make mount and network namespaces";
    }
  }

  static Strings After(const std::string& script) {
    return {"unshare", "--mount", "--net", "sh", "-ec", script + R"(; exec "$@")", "sh"};
  }
};

TEST_F(Namespaced, ALimitAboveTheCgroupsIsPointedOut) {
  const Strings in_container = After(
      "mount -t tmpfs none /sys/fs/cgroup; cd /sys/fs/cgroup; mkdir memory; "
      "echo 209715200 | tee memory.max > memory/memory.limit_in_bytes");

  Process daemon = Start(in_container + Daemon({"--memory-limit=64MiB"}));
  EXPECT_THAT(log(), Not(HasSubstr("cgroup")));
  daemon = Process();
  daemon = Start(in_container + Daemon({"--memory-limit=1GiB"}));
  EXPECT_THAT(log(), AllOf(HasSubstr("--memory-limit 1 GiB"), HasSubstr("cgroup is 200 MiB")));
}

TEST_F(Namespaced, AFullDevShmIsIrrelevant) {
  const Process daemon = Start(
      After("mount -t tmpfs -o size=64k none /dev/shm; fallocate -l 64k /dev/shm/full") + Daemon());

  const TadRef rows = Connect().GetOrCreateTad(Shape::Dense(DType::kInt8, {9'000'000, 2}), {1});

  EXPECT_TRUE(rows.is_shared());
  EXPECT_EQ(rows.offsets().back(), 17'999'998);
}

TEST_F(Namespaced, TheInsecureFlagAllowsAnyAddress) {
  const Process daemon = Start(After("true") + Daemon({"--grpc-listen=:0", "--grpc-insecure"}));
  EXPECT_THAT(log(), AllOf(HasSubstr("serving gRPC on 0.0.0.0:"), HasSubstr("without TLS")));
}

TEST_F(OtherUsers, AGroupSharesThePoolAndAnOutsiderIsRefused) {
  const Process daemon = Start(As(kOwner) + Daemon({"--socket-group=" + std::to_string(kGroup)}));

  EXPECT_EQ(Work(kOwner), 0);
  EXPECT_EQ(Work(kMember), 0);
  EXPECT_EQ(Work(kOutsider), static_cast<int>(ErrorCode::kPermissionDenied));
  EXPECT_EQ(Connect().Stats().shapes.entries, 1);
  EXPECT_EQ(Stat(run_dir() + "/fork.lock").st_gid, kGroup);
  EXPECT_EQ(Clear(kMember), grpc::PERMISSION_DENIED);
  EXPECT_EQ(Clear(kOwner), grpc::OK);
  EXPECT_EQ(Clear(User{.uid = 0}), grpc::OK);
}

TEST_F(OtherUsers, WhatAUserMayNotDoIsNamedWithARemedy) {
  fs::create_directory(Path("roots"));
  chmod(Path("roots").c_str(), 0755);

  ExpectRefusal(As(kOwner) + Daemon({"--runtime-dir=" + Path("roots")}), 1,
                HasSubstr(Path("roots/daemon.lock") + ": Permission denied; give --runtime-dir"));
  ExpectRefusal(As(kOwner) + Daemon({"--runtime-dir=" + Path("roots/run")}), 1,
                HasSubstr(Path("roots/run") + ": Permission denied; give --runtime-dir"));
  ExpectRefusal(As(kOutsider) + Daemon({"--socket-group=" + std::to_string(kGroup)}), 1,
                HasSubstr("make this user a member"));
}

TEST_F(OtherUsers, TheDefaultDirectoryUnderTmpMustBePrivate) {
  const User user{.uid = static_cast<uid_t>(1'000'000 + getpid()), .extra_group = kGroup};
  const std::string dir = "/tmp/shapecache-" + std::to_string(user.uid);
  const Strings command =
      As(user) + Strings{"env", "-u", "SHAPECACHE_RUNTIME_DIR", program, "--metrics-listen=off"};
  const auto refusal = HasSubstr(dir + " is not a real directory that only this user can enter");

  static_cast<void>(Start(command));
  EXPECT_EQ(ModeOf(dir), 0700);
  fs::rename(dir, Path("private"));
  fs::create_directory_symlink(Path("private"), dir);
  ExpectRefusal(command, 1, refusal);
  fs::remove(dir);
  mkdir(dir.c_str(), 0700);
  ExpectRefusal(command, 1, refusal);
  EXPECT_EQ(chown(dir.c_str(), user.uid, user.uid), 0);
  chmod(dir.c_str(), 0777);
  ExpectRefusal(command, 1, refusal);
  fs::remove_all(dir);
}

}  // namespace
}  // namespace shapecache::test
