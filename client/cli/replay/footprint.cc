#include "client/cli/replay/footprint.h"

#include <malloc.h>

#include <algorithm>
#include <fstream>
#include <string_view>

#include "client/cli/io/output.h"
#include "client/cli/io/progress.h"
#include "client/cli/replay/workers.h"
#include "core/shape/refuse.h"
#include "core/text/byte_size.h"

namespace shapecache::cli {
namespace {

// Reads a line such as "Pss:  532 kB" from a file in /proc.
std::optional<uint64_t> ReadSize(const std::string& path, std::string_view label) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(label)) return std::stoull(line.substr(label.size())) * 1024;
  }
  return std::nullopt;
}

std::optional<uint64_t> ReadPss(pid_t pid) {
  return ReadSize(fmt::format("/proc/{}/smaps_rollup", pid), "Pss:");
}

struct Reading {
  uint64_t workers = 0;
  std::optional<uint64_t> daemon;
  Tally tally;
};

// The daemon is read at the same moment, since its share of the arena depends on the workers.
Reading Measure(std::string_view what, size_t workers, size_t keys, pid_t daemon,
                const WorkerGroup::Work& work) {
  Progress progress;
  const auto show = [&](uint64_t steps) {
    progress.Show(fmt::format("measuring {} {}: {}", Counted(workers, "worker", "workers"), what,
                              Percent(steps, workers * keys)));
  };
  WorkerGroup group(workers, work);
  group.WaitUntilAllAtGate(show);
  Reading reading{.daemon = ReadPss(daemon)};
  for (const pid_t pid : group.pids()) {
    const std::optional<uint64_t> pss = ReadPss(pid);
    if (!pss) throw WorkerFailed(fmt::format("cannot read /proc/{}/smaps_rollup", pid));
    reading.workers += *pss;
  }
  reading.tally = group.Finish(show);
  return reading;
}

// Each worker adds the same to either side, so two crews of different sizes give the whole line.
std::optional<uint64_t> BreakEven(const Footprint& one, const Footprint& many, size_t workers) {
  if (!one.daemon || !many.daemon) return std::nullopt;
  const auto saving = [](const Footprint& footprint) {
    return static_cast<double>(footprint.private_workers) -
           static_cast<double>(*footprint.shared());
  };
  if (saving(one) > 0) return 1;
  const double per_worker = (saving(many) - saving(one)) / static_cast<double>(workers - 1);
  if (per_worker <= 0) return std::nullopt;
  return 2 + static_cast<uint64_t>(-saving(one) / per_worker);
}

}  // namespace

void RequireRoomForPrivateCaches(const Workload& workload, size_t workers) {
  const uint64_t needed = workload.private_bytes * std::max<size_t>(workers, 2);
  const std::optional<uint64_t> available = ReadSize("/proc/meminfo", "MemAvailable:");
  if (!available || needed <= *available) return;
  internal::Refuse("the private caches need ", text::FormatByteSize(needed), ", and only ",
                   text::FormatByteSize(*available),
                   " of memory is available: use fewer --workers");
}

Comparison CompareFootprints(std::span<const text::Request> keys, size_t workers,
                             const Endpoint& endpoint) {
  const pid_t daemon = ConnectLocally(endpoint.runtime_dir).daemon_pid;
  malloc_trim(0);  // Or the workers would inherit the garbage of loading the traces.
  const auto measure_both = [&](size_t size) {
    const Reading shared =
        Measure("on the pool", size, keys.size(), daemon,
                [&](WorkerGroup::Worker& worker) { HoldShared(keys, endpoint, worker); });
    const Reading alone = Measure("with private caches", size, keys.size(), daemon,
                                  [&](WorkerGroup::Worker& worker) { HoldPrivate(keys, worker); });
    return Footprint{shared.workers, shared.daemon, alone.workers, shared.tally};
  };
  const Footprint one = measure_both(1);
  const size_t several = std::max<size_t>(workers, 2);
  const Footprint many = measure_both(several);
  const Reading idle = Measure("at rest", workers, 0, daemon,
                               [](WorkerGroup::Worker& worker) { worker.WaitAtGate(); });
  return {workers == 1 ? one : many, idle.workers, BreakEven(one, many, several)};
}

}  // namespace shapecache::cli
