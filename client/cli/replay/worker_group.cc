#include "client/cli/replay/worker_group.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <string_view>
#include <system_error>
#include <thread>

#include <fmt/format.h>

#include "client/cli/io/interrupt.h"

namespace shapecache::cli {
namespace {

constexpr std::chrono::milliseconds kPollPeriod{10};

[[noreturn]] void CannotStart() {
  throw WorkerFailed("cannot start the workers: " + std::generic_category().message(errno));
}

std::shared_ptr<WorkerGroup::Worker[]> MapWorkers(size_t count) {
  const size_t bytes = count * sizeof(WorkerGroup::Worker);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) CannotStart();
  auto* workers = static_cast<WorkerGroup::Worker*>(memory);
  std::uninitialized_default_construct_n(workers, count);
  return {workers, [bytes](WorkerGroup::Worker* mapping) { munmap(mapping, bytes); }};
}

}  // namespace

void WorkerGroup::Worker::WaitAtGate() {
  at_gate_ = true;
  char nothing = 0;
  while (read(gate_, &nothing, 1) < 0 && errno == EINTR) {
  }
}

WorkerGroup::Child::~Child() {
  if (pid <= 0) return;
  kill(pid, SIGKILL);
  waitpid(pid, nullptr, 0);
}

WorkerGroup::WorkerGroup(size_t size, const Work& work)
    : workers_(MapWorkers(size)), children_(size) {
  std::signal(SIGCHLD, SIG_DFL);  // If it was inherited as ignored, waitpid would learn nothing.
  DeferInterrupts();
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) CannotStart();
  const internal::UniqueFd read_end(ends[0]);
  gate_ = internal::UniqueFd(ends[1]);
  const pid_t parent = getpid();
  for (size_t index = 0; index < size; ++index) {
    workers_[index].number = index + 1;
    workers_[index].gate_ = read_end.get();
    children_[index].pid = fork();
    if (children_[index].pid < 0) CannotStart();
    if (children_[index].pid == 0) RunWorker(index, work, parent);
  }
}

void WorkerGroup::RunWorker(size_t index, const Work& work, pid_t parent) {
  StopDeferringInterrupts();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);  // It died before the line above.
  gate_ = {};
  Worker& worker = workers_[index];
  try {
    work(worker);
    _exit(0);
  } catch (const std::exception& error) {
    std::string_view(error.what()).copy(worker.failure_.data(), worker.failure_.size() - 1);
    _exit(1);
  }
}

void WorkerGroup::WaitUntilAllAtGate(const Tick& tick) {
  WaitForAll([this](size_t index) { return workers_[index].at_gate_.load(); }, tick);
}

Tally WorkerGroup::Finish(const Tick& tick) {
  gate_ = {};
  WaitForAll([this](size_t index) { return children_[index].pid == 0; }, tick);
  Tally total;
  for (const Worker& worker : std::span(workers_.get(), children_.size())) {
    total.hits += worker.tally.hits;
    total.fallbacks += worker.tally.fallbacks;
    total.checked += worker.tally.checked;
    total.wrong += worker.tally.wrong;
    total.seconds = std::max(total.seconds, worker.tally.seconds);
  }
  return total;
}

std::vector<pid_t> WorkerGroup::pids() const {
  std::vector<pid_t> pids(children_.size());
  std::ranges::transform(children_, pids.begin(), &Child::pid);
  return pids;
}

void WorkerGroup::Reap(size_t index) {
  const pid_t pid = children_[index].pid;
  int status = 0;
  if (pid == 0 || waitpid(pid, &status, WNOHANG) != pid) return;
  children_[index].pid = 0;
  if (status == 0) return;
  ThrowIfInterrupted();  // Ctrl-C reaches the workers too, and is not their fault.
  const std::string_view failure = workers_[index].failure_.data();
  throw WorkerFailed(
      fmt::format("worker {} (pid {}) {}", index + 1, pid,
                  WIFSIGNALED(status) ? fmt::format("was killed by signal {}", WTERMSIG(status))
                  : failure.empty()   ? fmt::format("exited with status {}", WEXITSTATUS(status))
                                      : fmt::format("failed: {}", failure)));
}

void WorkerGroup::WaitForAll(const std::function<bool(size_t index)>& done, const Tick& tick) {
  for (;;) {
    ThrowIfInterrupted();
    bool all_done = true;
    uint64_t steps = 0;
    for (size_t index = 0; index < children_.size(); ++index) {
      Reap(index);
      all_done = all_done && done(index);
      steps += workers_[index].steps;
    }
    if (all_done) return;
    tick(steps);
    std::this_thread::sleep_for(kPollPeriod);
  }
}

}  // namespace shapecache::cli
