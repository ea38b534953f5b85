#include "tests/fault/soak/worker.h"

#include <unistd.h>

#include <array>
#include <bit>
#include <random>
#include <thread>

#include "tests/fault/child_hook.h"
#include "tests/fault/probes.h"
#include "tests/fault/workload.h"

namespace shapecache::test {
namespace {

constexpr int kLookupsPerRound = 64;
constexpr int kRoundsPerFork = 32;
constexpr int kRoundsPerChild = 8;
constexpr int64_t kHotKeys = 200;
// Shorter than some of the daemon's pauses, so that requests do time out.
constexpr std::chrono::milliseconds kDeadline{300};

// One thread's answers. Each is checked when it comes, and again before it goes.
class Holder {
 public:
  Holder(const Client& client, Scoreboard& board, uint64_t seed)
      : client_(client), board_(board), random_(seed) {}

  void PlayRound() {
    for (int i = 0; i < kLookupsPerRound; ++i) {
      // Each place is taken half as often as the one before, so holds last from microseconds to
      // the lives of several daemons.
      Answer& answer = held_[std::countr_zero(random_() | uint64_t{1} << (held_.size() - 1))];
      Check(answer);
      const int64_t keys = random_() % 2 == 0 ? kHotKeys : kKeys;
      answer = Answer(client_, static_cast<int64_t>(random_() % keys));
      Check(answer);
      ++(answer.shared() ? board_.shared_answers : board_.private_answers);
    }
  }

  // The child goes on with all the answers, and the parent lets go of half at once.
  Process Fork() {
    const uint64_t child_seed = random_();
    Process child = Process::Fork([&] {
      alarm(kHangTime.count());
      Holder own(client_, board_, child_seed);
      for (int round = 0; round < kRoundsPerChild; ++round) own.PlayRound();
      CheckAll();
      return 0;
    });
    for (Answer& answer : std::span(held_).first(held_.size() / 2)) answer = {};
    ++board_.forks;
    return child;
  }

  void CheckAll() {
    for (const Answer& answer : held_) Check(answer);
  }

 private:
  void Check(const Answer& answer) {
    if (!answer.right()) ++board_.wrong_answers;
  }

  const Client& client_;
  Scoreboard& board_;
  std::mt19937_64 random_;
  std::array<Answer, 18> held_;
};

// Some children are slow to start, and have handles that only fork.lock protects meanwhile.
void DawdleSometimes() {
  if (getpid() % 8 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(100));
}

}  // namespace

void RunWorker(const TestDaemon& daemon, Scoreboard& board, int seat, uint64_t seed) {
  const Client client = daemon.Connect({.deadline = kDeadline});
  std::jthread second_thread;
  // A fork may leave a sanitizer's allocator locked by another thread.
  if (seat % 2 == 0 && !kSanitized) {
    second_thread = std::jthread([&] {
      Holder holder(client, board, ~seed);
      while (!board.stop) holder.PlayRound();
    });
  }

  SetChildHook(DawdleSometimes);
  Holder holder(client, board, seed);
  Process child;
  const auto reap = [&] { board.failed_children += child.Wait() == 0 ? 0 : 1; };
  for (int64_t round = 1; !board.stop; ++round) {
    holder.PlayRound();
    ++board.seats[seat].rounds;
    if (round % kRoundsPerFork != 0) continue;
    board.seats[seat].private_cache_bytes =
        static_cast<int64_t>(client.LocalStats().private_cache_bytes);
    if (child.running()) continue;
    reap();
    child = holder.Fork();
  }
  holder.CheckAll();
  reap();
}

}  // namespace shapecache::test
