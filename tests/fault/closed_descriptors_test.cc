// Programs that close descriptors which they did not open, or that start without standard streams.
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <array>
#include <vector>

#include "tests/fault/fault_test.h"

namespace shapecache::test {
namespace {

// Closes every descriptor above 2, as daemonising does, and gives their numbers to sockets of the
// program's own. Each of those has one byte waiting to be read.
class OwnSockets {
 public:
  OwnSockets() {
    CloseAllAboveStreams();
    while (sockets_.size() < 32) {
      std::array<int, 2> pair{};
      EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, pair.data()), 0);
      for (const int socket : pair) {
        EXPECT_EQ(write(socket, "x", 1), 1);
        sockets_.push_back(socket);
      }
    }
  }

  // Whether nobody has closed, read or written any of them.
  [[nodiscard]] bool untouched() const {
    return std::ranges::all_of(sockets_, [](int socket) {
      int waiting = 0;
      return ioctl(socket, FIONREAD, &waiting) == 0 && waiting == 1;
    });
  }

 private:
  std::vector<int> sockets_;
};

class ClosedDescriptors : public testing::Test {
 protected:
  // Lets the worker take a step, replaces all that is not held, and waits for the worker's end.
  void ChurnUnder(Process& worker) {
    steps.Await(1);
    daemon.Churn(4 * kSmallPool);
    steps.Take();
    EXPECT_EQ(worker.Wait(), 0);
    EXPECT_TRUE(EveryoneElseLetsGo(daemon.Connect()));
  }

  // For the worker.
  void AwaitChurn() const {
    steps.Take();
    steps.Await(2);
  }

  TestDaemon daemon{kSmallDaemon};
  const Steps steps;
};

TEST_F(ClosedDescriptors, ChildThatDaemonisesKeepsItsHandlesAndItsFilesAndAttachesAgain) {
  std::optional<Client> client = daemon.Connect(kPatient);
  Answers held = Ask(*client, 0, 50);
  Process child = Worker([&] {
    const OwnSockets own;
    AwaitChurn();
    EXPECT_TRUE(AllRightAndShared(held));
    EXPECT_TRUE(AllRightAndShared(Ask(*client, 50, 10)));
    EXPECT_EQ(Answer(*client, 0).address(), held[0].address());
    client.reset();
    held.clear();
    EXPECT_TRUE(own.untouched());
  });
  held.clear();
  client.reset();

  ChurnUnder(child);
}

TEST_F(ClosedDescriptors, WorkerThatThenForksPassesItsHandlesOn) {
  Process worker = Worker([&] {
    const Client client = daemon.Connect(kPatient);
    Answers held = Ask(client, 0, 50);
    const OwnSockets own;
    Process child = Worker([&] {
      steps.Await(2);
      EXPECT_TRUE(AllRightAndShared(held));
      EXPECT_TRUE(AllRightAndShared(Ask(client, 50, 10)));
      EXPECT_TRUE(own.untouched());
    });
    held.clear();
    AwaitChurn();
    EXPECT_EQ(child.Wait(), 0);
    EXPECT_TRUE(own.untouched());
  });

  ChurnUnder(worker);
}

TEST_F(ClosedDescriptors, HitsThatAreTakenAfterwardsAreHeldToo) {
  Process worker = Worker([&] {
    const Client client = daemon.Connect(kPatient);
    Ask(client, 0, 50);
    const OwnSockets own;
    const Answers held = Ask(client, 0, 50);
    AwaitChurn();
    EXPECT_TRUE(AllRightAndShared(held));
  });

  ChurnUnder(worker);
}

TEST_F(ClosedDescriptors, AreNotTakenForTheLibrarysNewOnesAtTheSameNumbers) {
  Process worker = Worker([&] {
    CloseAllAboveStreams();
    const Client client = daemon.Connect(kPatient);
    const int64_t descriptors = OpenDescriptors(getpid());
    CloseAllAboveStreams();

    EXPECT_TRUE(AllRightAndShared(Ask(client, 0, 10)));
    EXPECT_EQ(OpenDescriptors(getpid()), descriptors);
  });

  EXPECT_EQ(worker.Wait(), 0);
}

TEST_F(ClosedDescriptors, TraceGoesOnInItsOwnFile) {
  const TempDir dir;
  const ScopedVariable trace("SHAPECACHE_TRACE", dir.path() + "/trace");

  Process worker = Worker([&] {
    std::optional<Client> client = daemon.Connect(kPatient);
    Ask(*client, 0, 2);
    const OwnSockets own;
    Ask(*client, 2, 3);
    client.reset();
    EXPECT_TRUE(own.untouched());
  });

  EXPECT_EQ(worker.Wait(), 0);
  EXPECT_EQ(std::ranges::count(ReadFile(dir.path() + "/trace"), '\n'), 5);
}

TEST_F(ClosedDescriptors, StandardStreamsThatAreClosedStayFreeForTheProgram) {
  constexpr std::array kStreams = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
  const auto all_closed = [&] {
    return std::ranges::all_of(kStreams, [](int stream) { return fcntl(stream, F_GETFD) < 0; });
  };
  const TempDir dir;
  Process worker = Worker([&] {
    const int report = dup(STDOUT_FILENO);
    for (const int stream : kStreams) close(stream);
    const ScopedVariable trace("SHAPECACHE_TRACE", dir.path() + "/trace");
    const Client client = daemon.Connect(kPatient);
    const Answers held = Ask(client, 0, 50);
    const bool closed_here = all_closed();
    const bool closed_in_child = Process::Fork([&] { return all_closed() ? 0 : 1; }).Wait() == 0;
    for (const int stream : kStreams) dup2(report, stream);

    EXPECT_TRUE(closed_here);
    EXPECT_TRUE(closed_in_child);
    AwaitChurn();
    EXPECT_TRUE(AllRightAndShared(held));
    EXPECT_TRUE(AllRightAndShared(Ask(client, 50, 10)));
    EXPECT_EQ(client.LocalStats().attachments, 1);
  });

  ChurnUnder(worker);
}

TEST(ClosedPipe, WarningToAPipeWithNoReaderDoesNotKillTheWorker) {
  const TempDir dir;
  Process worker = Worker([&] {
    std::array<int, 2> ends{};
    ASSERT_EQ(pipe(ends.data()), 0);
    dup2(ends[1], STDERR_FILENO);
    close(ends[0]);
    signal(SIGPIPE, SIG_DFL);
    EXPECT_TRUE(AllRight(Ask(Client::Connect({.runtime_dir = dir.path()}), 0, 5)));
  });

  EXPECT_EQ(worker.Wait(), 0);
}

}  // namespace
}  // namespace shapecache::test
