// Commands that wait for their input or output until the daemon has closed the idle connection.
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <thread>

#include "core/os/unix_socket.h"
#include "tests/integration/cli/cli.h"
#include "tests/support/harness.h"

namespace shapecache::test {
namespace {

using internal::UniqueFd;
using testing::HasSubstr;

// More than a pipe holds, and several batches or pages.
constexpr int kKeys = 5000;

// A grpc.sock that passes one connection at a time on to a daemon's. It closes that connection on
// request, where the daemon would take five minutes.
class Relay {
 public:
  explicit Relay(const TestDaemon& daemon) : target_(daemon.runtime_dir() + "/grpc.sock") {
    EXPECT_TRUE(internal::BindToPath(listener_.get(), dir() + "/grpc.sock"));
    EXPECT_EQ(listen(listener_.get(), 1), 0);
    thread_ = std::jthread([this] { Run(); });
  }
  ~Relay() { shutdown(listener_.get(), SHUT_RDWR); }

  [[nodiscard]] const std::string& dir() const { return dir_.path(); }
  [[nodiscard]] int connections() const { return connections_; }
  void CloseConnection() const { shutdown(client_, SHUT_RDWR); }

 private:
  void Run() {
    while (const UniqueFd client{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      client_ = client.get();
      ++connections_;
      const UniqueFd daemon = ConnectUnix(target_);
      while (Forward(client.get(), daemon.get())) continue;
    }
  }

  // Returns false once either end has closed.
  static bool Forward(int one, int other) {
    std::array<pollfd, 2> ends = {{{one, POLLIN}, {other, POLLIN}}};
    poll(ends.data(), ends.size(), -1);
    if (ends[0].revents == 0) std::swap(one, other);
    std::array<char, 4096> bytes{};
    const ssize_t size = read(one, bytes.data(), bytes.size());
    return size > 0 && send(other, bytes.data(), size, MSG_NOSIGNAL) == size;
  }

  TempDir dir_;
  std::string target_;
  UniqueFd listener_{socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  std::atomic<int> client_ = -1;
  std::atomic<int> connections_ = 0;
  std::jthread thread_;
};

class CliReconnect : public testing::Test {
 protected:
  // Starts a command with a pipe in the place of its input ("<") or its output (">").
  void Start(const std::string& redirection, const Arguments& arguments) {
    const std::string fifo = dir_.path() + "/fifo";
    ASSERT_EQ(mkfifo(fifo.c_str(), 0600), 0);
    command = Process::Spawn(Strings{"sh", "-c", R"(exec "$@" )" + redirection + R"("$0")", fifo,
                                     ProgramPath("shapecache"), "--timeout=60"} +
                                 arguments,
                             dir_.path() + "/log");
    pipe = UniqueFd(open(fifo.c_str(), (redirection == "<" ? O_WRONLY : O_RDONLY) | O_CLOEXEC));
  }

  // Returns once the command has read some of it, and so has had an answer from the daemon.
  void Write(const std::string& text) const {
    ASSERT_EQ(write(pipe.get(), text.data(), text.size()), std::ssize(text));
  }

  void AwaitOutput() const {
    pollfd output{pipe.get(), POLLIN};
    ASSERT_EQ(poll(&output, 1, -1), 1);
  }

  [[nodiscard]] std::string log() const { return ReadFile(dir_.path() + "/log"); }

  TestDaemon daemon;
  Relay relay{daemon};
  Process command;
  UniqueFd pipe;

 private:
  TempDir dir_;
};

TEST_F(CliReconnect, ImportCarriesOnAfterItsInputPaused) {
  Start("<", {"import", "-", "--runtime-dir", relay.dir()});
  Write(NumberedKeys(kKeys));

  relay.CloseConnection();
  pipe = {};

  EXPECT_EQ(command.Wait(), 0) << log();
  EXPECT_THAT(log(), HasSubstr("Imported 5,000 keys"));
  EXPECT_EQ(daemon.Connect().Stats().shapes.entries, kKeys);
  EXPECT_EQ(relay.connections(), 2);
}

TEST_F(CliReconnect, ExportCarriesOnAfterItsOutputPaused) {
  ASSERT_EQ(Cli(daemon, {"import"}, NumberedKeys(kKeys)).status, 0);
  Start(">", {"export", "--runtime-dir", relay.dir()});
  AwaitOutput();

  relay.CloseConnection();

  EXPECT_EQ(SortedLines(ReadToEnd(pipe)), SortedLines(Cli(daemon, {"export"}).out));
  EXPECT_EQ(command.Wait(), 0) << log();
  EXPECT_EQ(relay.connections(), 2);
}

TEST_F(CliReconnect, ExportDoesNotContinueInARestartedDaemon) {
  ASSERT_EQ(Cli(daemon, {"import"}, NumberedKeys(kKeys)).status, 0);
  Start(">", {"export", "--runtime-dir", daemon.runtime_dir()});
  AwaitOutput();

  command.Pause();
  daemon.Kill();
  daemon.Start();
  ASSERT_EQ(Cli(daemon, {"import"}, NumberedKeys(kKeys)).status, 0);
  command.Resume();

  EXPECT_LT(std::ranges::count(ReadToEnd(pipe), '\n'), kKeys) << "the output looks complete";
  EXPECT_EQ(command.Wait(), 3);
  EXPECT_THAT(log(), HasSubstr("has restarted: run the command again"));
}

TEST_F(CliReconnect, ImportOverTcpReportsARestart) {
  TestDaemon first({.flags = {"--grpc-listen=127.0.0.1:0"}});
  const std::string address = TcpAddress(first);
  Start("<", {"import", "-", "--target", address});
  Write(NumberedKeys(kKeys));

  command.Pause();
  first.Kill();
  const TestDaemon second({.flags = {"--grpc-listen=" + address}});
  command.Resume();
  pipe = {};

  EXPECT_EQ(command.Wait(), 3);
  EXPECT_THAT(log(), HasSubstr("has restarted: run the command again"));
}

}  // namespace
}  // namespace shapecache::test
