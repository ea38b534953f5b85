// fork() in a program that has fork handlers, threads and sockets of its own.
#include <pthread.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <fstream>
#include <thread>

#include "tests/fault/child_hook.h"
#include "tests/fault/fault_test.h"

namespace shapecache::test {
namespace {

class ForkInAProgram : public testing::Test {
 protected:
  ~ForkInAProgram() override { SetChildHook(nullptr); }

  TestDaemon daemon{kSmallDaemon};
  const Client client = daemon.Connect(kPatient);
  Answers held = Ask(client, 0, 50);
};

TEST_F(ForkInAProgram, WhoseEarlierHandlerDropsTheChildsHandlesLeavesTheParentsHeld) {
  static Answers* dropped = nullptr;
  dropped = &held;
  SetChildHook([] { dropped->clear(); });
  EXPECT_EQ(Worker([&] { EXPECT_EQ(client.LocalStats().handles, 0); }).Wait(), 0);
  SetChildHook(nullptr);

  daemon.Churn(4 * kSmallPool);

  EXPECT_TRUE(AllRightAndShared(held));
}

// The new thread gets the stack of the one that was waiting in the parent.
TEST_F(ForkInAProgram, WhoseEarlierHandlerStartsAThreadLeavesAChildThatWorks) {
  if (kSanitized) GTEST_SKIP() << "a sanitizer cannot start a thread in such a child";
  daemon.process().Pause();
  std::jthread waiter([&] { EXPECT_TRUE(Answer(client, 70).shared()); });
  EXPECT_TRUE(Eventually([&] { return client.LocalStats().misses == 51; }));
  SetChildHook([] {
    std::thread([] {
      std::array<char, 64 << 10> stack;
      explicit_bzero(stack.data(), stack.size());
    }).join();
  });

  Process child = Worker([&] { EXPECT_TRUE(AllRightAndShared(Ask(client, 50, 10))); });
  daemon.process().Resume();

  EXPECT_TRUE(Eventually([&] { return !child.running(); }) && child.Wait() == 0);
}

TEST_F(ForkInAProgram, FromInsideTheInterruptCheckAnswersBothProcesses) {
  std::optional<pid_t> child;
  bool armed = false;
  const Client interruptible = Client::ConnectInterruptibly(
      {.runtime_dir = daemon.runtime_dir(), .deadline = kPatient.deadline}, [&] {
        if (!armed || child) return;
        child = fork();
        if (*child != 0) daemon.process().Resume();
      });
  armed = true;
  daemon.process().Pause();

  const bool answered = AllRightAndShared(Ask(interruptible, 50, 1));

  if (child == 0) _exit(answered ? 0 : 1);
  EXPECT_TRUE(answered);
  int status = -1;
  waitpid(child.value(), &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(ForkInAProgram, WhoseChildShutsDownEverySocketLeavesLaterChildrenSafe) {
  Process first = Worker([] {
    for (int fd = STDERR_FILENO + 1; fd < 256; ++fd) shutdown(fd, SHUT_RDWR);
  });
  ASSERT_EQ(first.Wait(), 0);

  const Steps churned;
  Process second = Worker([&] {
    churned.Await(1);
    EXPECT_TRUE(AllRightAndShared(held));
  });
  held.clear();
  daemon.Churn(4 * kSmallPool);
  churned.Take();

  EXPECT_EQ(second.Wait(), 0);
}

// Neither fork() nor a call of the library is a cancellation point.
TEST_F(ForkInAProgram, WhoseThreadHasBeenCancelledGoesThrough) {
  if (kSanitized) GTEST_SKIP() << "a sanitizer's own calls are cancellation points";
  Process worker = Worker([&] {
    std::ofstream out("/dev/null");
    out << std::unitbuf;
    pthread_cancel(pthread_self());
    client.PrintHandles(out);
    const pid_t child = fork();
    const bool answered = AllRightAndShared(Ask(client, 50, 10));
    if (child == 0) _exit(answered ? 0 : 1);
    int state = PTHREAD_CANCEL_DISABLE;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);

    EXPECT_EQ(state, PTHREAD_CANCEL_ENABLE);
    EXPECT_TRUE(answered);
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  });

  EXPECT_EQ(worker.Wait(), 0);
}

}  // namespace
}  // namespace shapecache::test
