#include "tests/fault/soak/worker.h"

#include <malloc.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>
#include <thread>
#include <utility>

#include "tests/fault/child_hook.h"
#include "tests/fault/probes.h"
#include "tests/fault/soak/own_descriptors.h"
#include "tests/fault/workload.h"

namespace shapecache::test {
namespace {

constexpr int kLookupsPerRound = 64;
constexpr int kRoundsPerFork = 32;
constexpr int kFewRounds = 8;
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

  void LetGoOfHalf() {
    for (Answer& answer : std::span(held_).first(held_.size() / 2)) answer = {};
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

// The main thread of a worker or of a forked child: the one that forks and owns the descriptors.
class Program {
 public:
  Program(const Client& client, Scoreboard& board, OwnDescriptors& descriptors, uint64_t seed)
      : client_(client),
        board_(board),
        descriptors_(descriptors),
        random_(seed),
        holder_(client, board, random_()) {}

  void PlayRound() {
    holder_.PlayRound();
    board_.touched_descriptors += descriptors_.CountTouched();
  }

  void PlayFewRounds() {
    for (int round = 0; round < kFewRounds; ++round) PlayRound();
  }

  // Ends with a second fork, as a real daemon's start does.
  void Daemonise() {
    ++board_.daemonisations;
    if (setsid() < 0) throw std::system_error(errno, std::generic_category(), "setsid");
    descriptors_.RedirectStreams();
    descriptors_.ReplaceAllAboveStreams(random_);
    // Or the library would always find the change in a lookup, and never in a fork.
    if (random_() % 2 == 0) PlayFewRounds();
    Fork(Startup::kPlain);
  }

  // Call with the streams closed.
  void WorkThenRedirectStreams() {
    PlayFewRounds();
    Fork(Startup::kPlain);
    dprintf(STDOUT_FILENO, "This line must reach nobody.\n");
    PlayFewRounds();
    descriptors_.RedirectStreams();
  }

  // Does nothing while the last child runs.
  void ForkAnyChild() {
    constexpr std::array kStartups = {Startup::kPlain, Startup::kPlain, Startup::kDaemonise,
                                      Startup::kCloseStreams};
    if (!child_.running()) Fork(kStartups[random_() % kStartups.size()]);
  }

  void Finish() {
    Reap();
    holder_.CheckAll();
  }

 private:
  // The child goes on with all the answers, and the parent lets go of half at once.
  void Fork(Startup startup) {
    Reap();
    const uint64_t child_seed = random_();
    child_ = Process::Fork([&] {
      alarm(kHangTime.count());
      Program(client_, board_, descriptors_, child_seed).RunAsChild(startup);
      holder_.CheckAll();
      return 0;
    });
    holder_.LetGoOfHalf();
    ++board_.forks;
  }

  void RunAsChild(Startup startup) {
    if (startup == Startup::kDaemonise) Daemonise();
    if (startup == Startup::kCloseStreams) {
      ++board_.stream_closings;
      descriptors_.CloseStreams();
      WorkThenRedirectStreams();
    }
    PlayFewRounds();
    Finish();
  }

  void Reap() {
    if (std::exchange(child_, {}).Wait() != 0) ++board_.failed_children;
  }

  const Client& client_;
  Scoreboard& board_;
  OwnDescriptors& descriptors_;
  std::mt19937_64 random_;
  Holder holder_;
  Process child_;
};

// Some children are slow to start, and have handles that only the fork handoff protects meanwhile.
void DawdleSometimes() {
  if (getpid() % 8 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(100));
}

}  // namespace

void RunWorker(const TestDaemon& daemon, Scoreboard& board, int seat, Startup startup,
               uint64_t seed) {
  // While one thread waits for a paused daemon, the other can replace the whole private cache. With
  // a heap each, the first would keep its half as free memory, which would look like a leak.
  mallopt(M_ARENA_MAX, 1);  // NOLINT(concurrency-mt-unsafe): there is one thread.
  SetChildHook(DawdleSometimes);
  OwnDescriptors descriptors;
  if (startup == Startup::kCloseStreams) {
    ++board.connections_without_streams;
    descriptors.CloseStreams();
  }
  const Client client = daemon.Connect({.deadline = kDeadline, .async_misses = seat % 3 == 1});
  Program program(client, board, descriptors, seed);
  if (startup == Startup::kCloseStreams) program.WorkThenRedirectStreams();
  if (startup == Startup::kDaemonise) {
    program.PlayFewRounds();  // So that it has handles to lose.
    program.Daemonise();
  }

  std::jthread second_thread;
  // A fork may leave a sanitizer's allocator locked by another thread.
  if (seat % 2 == 0 && !kSanitized) {
    second_thread = std::jthread([&] {
      Holder holder(client, board, ~seed);
      while (!board.stop) holder.PlayRound();
    });
  }

  for (int64_t round = 1; !board.stop; ++round) {
    program.PlayRound();
    ++board.seats[seat].rounds;
    if (round % kRoundsPerFork != 0) continue;
    board.seats[seat].private_cache_bytes =
        static_cast<int64_t>(client.LocalStats().private_cache_bytes);
    program.ForkAnyChild();
  }
  program.Finish();
}

}  // namespace shapecache::test
