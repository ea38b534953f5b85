#include "tests/fault/soak/supervisor.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <iostream>
#include <map>
#include <optional>
#include <random>
#include <system_error>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "tests/fault/probes.h"
#include "tests/fault/soak/worker.h"
#include "tests/fault/workload.h"
#include "tests/support/harness.h"

namespace shapecache::test {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

// Mean times.
constexpr milliseconds kBetweenDaemonKills{3000};
constexpr milliseconds kBetweenDeletions{5000};
constexpr milliseconds kBetweenWorkerKills{400};
constexpr milliseconds kBetweenDaemonPauses{3000};
constexpr milliseconds kBetweenWorkerPauses{500};
constexpr milliseconds kBetweenClears{1000};
constexpr milliseconds kBetweenResizes{1000};
constexpr milliseconds kBetweenSamples{100};
constexpr milliseconds kPause{300};
constexpr milliseconds kOutage{100};

// The exit status of a daemon whose runtime directory was deleted.
constexpr int kLostItsFiles = 1;

// The workers that get killed take these in turn.
constexpr std::array kStartups = {Startup::kPlain, Startup::kDaemonise, Startup::kCloseStreams};

// What the working set takes in a pool that has room for it.
uint64_t MeasureWorkingSet() {
  const TestDaemon daemon({.memory_limit = 64_MiB});
  const Client client = daemon.Connect();
  const uint64_t empty = client.Stats().memory.used_bytes;
  for (int64_t number = 0; number < kKeys; ++number) Ask(client, number, 1);
  return client.Stats().memory.used_bytes - empty;
}

void Sample(pid_t pid, int64_t bytes_to_leave_out, Footprint& footprint) {
  footprint.resident_bytes.push_back(ResidentBytes(pid) - bytes_to_leave_out);
  footprint.descriptors.push_back(OpenDescriptors(pid));
}

// The daemon may be removing its files at the same time, which can fail an attempt.
void RemoveDirectory(const std::string& path) {
  std::error_code error;
  const bool removed = Eventually([&] {
    std::filesystem::remove_all(path, error);
    return !error;
  });
  if (!removed) throw std::system_error(error, "cannot remove " + path);
}

class Supervisor {
 public:
  Supervisor(Findings& findings, uint64_t seed, Scoreboard& board)
      : findings_(findings),
        board_(board),
        random_(seed),
        daemon_({.memory_limit = findings.limit_bytes}) {}

  void Run() {
    findings_.idle_descriptors = OpenDescriptors(daemon_.process().pid());
    for (int seat = 0; seat < kWorkers; ++seat) StartWorker(seat);
    const Clock::time_point end = start_ + findings_.duration;
    Repeat(kBetweenDaemonKills, calm_, &Supervisor::KillDaemon);
    Repeat(kBetweenDeletions, calm_, &Supervisor::DeleteRuntimeDirectory);
    agenda_.emplace(calm_, [this] { ResizeForTheLastTime(); });
    Repeat(kBetweenWorkerKills, end, &Supervisor::KillWorker);
    Repeat(kBetweenDaemonPauses, end, &Supervisor::PauseDaemon);
    Repeat(kBetweenWorkerPauses, end, &Supervisor::PauseWorker);
    Repeat(kBetweenClears, end, &Supervisor::Clear);
    Repeat(kBetweenResizes, calm_, &Supervisor::Resize);
    Repeat(kBetweenSamples, end, &Supervisor::Watch);
    while (!agenda_.empty()) {
      const auto next = agenda_.extract(agenda_.begin());
      std::this_thread::sleep_until(next.key());
      next.mapped()();
    }
    Finish();
  }

 private:
  struct Worker {
    Process process;
    int64_t rounds = 0;
    Clock::time_point progressed;
  };

  // From a half to one and a half times `mean`.
  milliseconds Around(milliseconds mean) {
    return mean / 2 + milliseconds(random_() % mean.count());
  }

  void Repeat(milliseconds mean, Clock::time_point end, void (Supervisor::*action)()) {
    for (Clock::time_point at = start_ + Around(mean); at < end; at += Around(mean)) {
      agenda_.emplace(at, [this, action] { (this->*action)(); });
    }
  }

  void StartWorker(int seat) {
    const uint64_t seed = random_();
    const Startup startup = seat < kLongLivedWorkers
                                ? Startup::kPlain
                                : kStartups[findings_.worker_kills % kStartups.size()];
    workers_[seat].progressed = Clock::now();
    workers_[seat].process = Process::Fork([&] {
      // Each would warn once of its private copies.
      if (seat >= kLongLivedWorkers && !kSanitized) std::freopen("/dev/null", "w", stderr);
      RunWorker(daemon_, board_, seat, startup, seed);
      return 0;
    });
  }

  void Kill(Process& process, const char* name) {
    process.Signal(SIGKILL);
    ExpectStatus(process, 128 + SIGKILL, name);
  }

  void ExpectStatus(Process& process, int expected, const char* name) {
    if (process.Wait() == expected) return;
    std::cerr << "a " << name << " ended with status " << process.Wait() << '\n';
    ++findings_.crashes;
  }

  void ExpectExit(Process& process, int expected, const char* name) {
    if (Eventually([&] { return !process.running(); }, kHangTime)) {
      ExpectStatus(process, expected, name);
    } else {
      std::cerr << "a " << name << " did not exit\n";
      ++findings_.hangs;
    }
  }

  void StartDaemon() {
    daemon_.Start();
    daemon_paused_ = false;
    findings_.last_daemon = {};
  }

  void KillDaemon() {
    if (!daemon_paused_) ReadStats();
    Kill(daemon_.process(), "daemon");
    ++findings_.daemon_kills;
    std::this_thread::sleep_for(Around(kOutage));
    StartDaemon();
  }

  // In turn, the next daemon starts while the old one is paused, while the old one is free to run,
  // and after the old one has exited.
  void DeleteRuntimeDirectory() {
    enum class OldDaemon { kPaused, kRunning, kExited };
    const auto turn = static_cast<OldDaemon>(findings_.directory_deletions++ % 3);
    daemon_.process().Resume();
    ReadStats();
    Process& old = old_daemons_.emplace_back(std::move(daemon_.process()));
    if (turn == OldDaemon::kPaused) old.Pause();
    RemoveDirectory(daemon_.runtime_dir());
    if (turn == OldDaemon::kExited) AwaitOldDaemons();
    StartDaemon();
    if (turn == OldDaemon::kExited) return;
    if (old.running()) ++findings_.daemon_overlaps;
    agenda_.emplace(Clock::now() + Around(kPause), [this] { ResumeOldDaemons(); });
  }

  void ResumeOldDaemons() {
    for (const Process& daemon : old_daemons_) daemon.Resume();
  }

  void AwaitOldDaemons() {
    ResumeOldDaemons();
    for (Process& daemon : old_daemons_) ExpectExit(daemon, kLostItsFiles, "daemon without files");
    old_daemons_.clear();
  }

  void KillWorker() {
    const auto seat = static_cast<int>(kWorkers - 1 - random_() % (kWorkers - kLongLivedWorkers));
    Kill(workers_[seat].process, "worker");
    ++findings_.worker_kills;
    StartWorker(seat);
  }

  void PauseDaemon() {
    daemon_.process().Pause();
    daemon_paused_ = true;
    ++findings_.daemon_pauses;
    agenda_.emplace(Clock::now() + Around(kPause), [this] {
      daemon_.process().Resume();
      daemon_paused_ = false;
    });
  }

  void PauseWorker() {
    const Process& process = workers_[random_() % kWorkers].process;
    process.Signal(SIGSTOP);
    ++findings_.worker_pauses;
    agenda_.emplace(Clock::now() + Around(kPause), [&process] { process.Resume(); });
  }

  // It fails if it meets a kill, or a sweep that is blocked.
  void Clear() {
    if (clear_ && clear_->running()) return;
    if (clear_ && clear_->Wait() == 0) ++findings_.clears;
    clear_ = Process::Spawn(JsonCliCommand(daemon_, "clear"), "/dev/null");
  }

  // To between a half of the first limit and all of it. It fails if it meets a kill.
  void Resize() {
    if (resize_ && resize_->running()) return;
    if (resize_ && resize_->Wait() == 0) ++findings_.resizes;
    const uint64_t limit = findings_.limit_bytes - random_() % (findings_.limit_bytes / 2);
    resize_ = Process::Spawn(JsonCliCommand(daemon_, "resize") + Strings{std::to_string(limit)},
                             "/dev/null");
  }

  // Runs after the last kill of a daemon, so that at least one resize succeeds. The daemon's
  // footprint is judged from here on.
  void ResizeForTheLastTime() {
    ResumeOldDaemons();
    daemon_.process().Resume();
    if (resize_) resize_->Wait();
    Resize();
    resize_->Wait();
    findings_.last_daemon = {};
  }

  void Watch() {
    for (int seat = 0; seat < kWorkers; ++seat) {
      Worker& worker = workers_[seat];
      const Scoreboard::Seat& scores = board_.seats[seat];
      if (std::exchange(worker.rounds, scores.rounds) != scores.rounds) {
        worker.progressed = Clock::now();
      } else if (Clock::now() > worker.progressed + kHangTime) {
        ++findings_.hangs;
        worker.progressed = Clock::now();
      }
      if (seat < kLongLivedWorkers && worker.process.running()) {
        Sample(worker.process.pid(), scores.private_cache_bytes, findings_.workers[seat]);
      }
    }
    if (daemon_.process().running()) Sample(daemon_.process().pid(), 0, findings_.last_daemon);
  }

  // Call once for each daemon.
  void ReadStats() try {
    const Stats stats = daemon_.Connect().Stats();
    findings_.evictions += stats.shapes.evictions + stats.tads.evictions;
    findings_.most_used_bytes = std::max(findings_.most_used_bytes, stats.memory.used_bytes);
    if (stats.memory.used_bytes > stats.memory.limit_bytes) ++findings_.overfull_pools;
  } catch (const Error& error) {
    std::cerr << error.what() << '\n' << daemon_.log();
    if (daemon_.process().running()) ++findings_.hangs;
  }

  void Finish() {
    board_.stop = true;
    for (Worker& worker : workers_) ExpectExit(worker.process, 0, "worker");
    AwaitOldDaemons();
    if (clear_ && clear_->Wait() == 0) ++findings_.clears;
    if (resize_ && resize_->Wait() == 0) ++findings_.resizes;
    ReadStats();
    if (daemon_.process().running()) {
      const Client observer = daemon_.Connect();
      findings_.all_let_go = EveryoneElseLetsGo(observer);
    }
    // The count that it ends with is judged later.
    std::ignore = Eventually([&] {
      if (!daemon_.process().running()) return true;
      findings_.final_descriptors = OpenDescriptors(daemon_.process().pid());
      return findings_.final_descriptors <= findings_.idle_descriptors;
    });
    daemon_.process().Signal(SIGTERM);
    ExpectStatus(daemon_.process(), 0, "daemon");
  }

  Findings& findings_;
  Scoreboard& board_;
  std::mt19937_64 random_;
  TestDaemon daemon_;
  bool daemon_paused_ = false;
  std::vector<Process> old_daemons_;  // Those whose runtime directory was deleted.
  std::array<Worker, kWorkers> workers_;
  std::optional<Process> clear_;
  std::optional<Process> resize_;
  const Clock::time_point start_ = Clock::now();
  const Clock::time_point calm_ = start_ + findings_.duration * 4 / 5;
  std::multimap<Clock::time_point, std::function<void()>> agenda_;
};

}  // namespace

Findings Supervise(std::chrono::seconds duration, uint64_t seed, Scoreboard& board) {
  Findings findings{.duration = duration, .working_set_bytes = MeasureWorkingSet()};
  findings.limit_bytes = findings.working_set_bytes / 10;
  Supervisor(findings, seed, board).Run();
  return findings;
}

}  // namespace shapecache::test
