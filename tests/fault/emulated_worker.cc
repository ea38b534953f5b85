// Usage: emulated_worker PAGE_BYTES CLI
//
// A worker for tests/deploy/arm64.sh, which runs it under emulation beside a native daemon with a
// pool of 4 MiB. It holds answers while children fork and evict, and while the pool is replaced. It
// prints "ok" if every byte was right and every new answer was shared.
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <exception>
#include <functional>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "shapecache/client.h"
#include "tests/fault/workload.h"

namespace shapecache::test {
namespace {

constexpr int64_t kHeld = 200;
constexpr int kChildren = 4;

void Require(bool holds, const std::string& claim) {
  if (!holds) throw std::runtime_error("it is not true that " + claim);
}

int StatusOf(const std::function<void()>& body) try {
  body();
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

pid_t Fork(const std::function<void()>& body) {
  const pid_t child = fork();
  Require(child >= 0, "fork works");
  if (child == 0) _exit(StatusOf(body));
  return child;
}

void Join(pid_t child) {
  int status = 0;
  Require(waitpid(child, &status, 0) == child && status == 0, "the child succeeds");
}

// Writes tables over all of the pool that nobody holds. Each is used twice, so that it evicts.
void Churn(const Client& client, int64_t first_width) {
  for (int64_t width = first_width; width < first_width + 200; ++width) {
    for (int use = 0; use < 2; ++use) Table(client, 64 << 10, width);
  }
}

void ChildrenKeepWhatTheirParentLetsGo(const Client& client) {
  Answers held = Ask(client, 0, kHeld);
  Require(AllRightAndShared(held), "answers are right and shared");
  std::vector<pid_t> children(kChildren);
  for (int i = 0; i < kChildren; ++i) {
    children[i] = Fork([&] {
      Churn(client, 1000 * (i + 1));
      Require(AllRight(held), "inherited answers stay right");
      Require(AllRightAndShared(Ask(client, kHeld, kHeld)), "a child's answers are shared");
      Join(Fork([&] { Require(AllRight(held), "a grandchild's answers are right"); }));
    });
  }
  held.clear();
  for (const pid_t child : children) Join(child);
  Require(client.Stats().tads.evictions > 0, "the pool has evicted");
}

void HandlesOutliveTheirPool(const Client& client, const std::string& cli) {
  const Answers held = Ask(client, 0, 10);
  Join(Fork([&] {
    execl(cli.c_str(), cli.c_str(), "resize", "8MiB", nullptr);
    Require(false, "the CLI starts");
  }));
  Require(AllRightAndShared(Ask(client, 1000, kHeld)), "answers of the new pool are shared");
  Require(AllRight(held), "answers of the old pool stay right");
  Require(client.LocalStats().old_arena_bytes < (2 << 20), "the old pool has shrunk");
}

void Run(const std::vector<std::string>& arguments) {
  Require(arguments.size() == 2, "there are two arguments");
  Require(std::to_string(getpagesize()) == arguments[0], "a page has " + arguments[0] + " bytes");
  const Client client = Client::Connect({.deadline = std::chrono::minutes(1), .strict = true});
  ChildrenKeepWhatTheirParentLetsGo(client);
  HandlesOutliveTheirPool(client, arguments[1]);
  std::cout << "ok\n";
}

}  // namespace
}  // namespace shapecache::test

int main(int argc, char** argv) {
  return shapecache::test::StatusOf([&] { shapecache::test::Run({argv + 1, argv + argc}); });
}
