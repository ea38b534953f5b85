#include "client/cli/run/usage_report.h"

#include <string>

#include "client/cli/io/output.h"
#include "core/text/byte_size.h"

namespace shapecache::cli {
namespace {

using text::FormatByteSize;

uint64_t Requests(const CacheStats& cache) { return cache.hits + cache.misses; }

// Counters start again if the daemon restarts.
uint64_t Growth(uint64_t before, uint64_t after) {
  return after >= before ? after - before : after;
}

// libnd4j would not pay twice for a pack that was dropped and made again, and the pool cannot tell
// which those are. So once it has dropped any, only a range is known.
std::string UnsharedCost(const internal::UnsharedBytes& before,
                         const internal::UnsharedBytes& after) {
  std::string most = FormatByteSize(Growth(before.total, after.total));
  if (after.total - after.now == before.total - before.now) return most;
  return fmt::format("between {} and {}", FormatByteSize(Growth(before.peak, after.peak)), most);
}

void ReportRequests(const DaemonStats& before, const DaemonStats& after) {
  const uint64_t shapes = Growth(Requests(before.shapes), Requests(after.shapes));
  const uint64_t packs = Growth(Requests(before.tads), Requests(after.tads));
  Complain(
      fmt::format("asked for: {} and {}; with a table each, the {} would take {}",
                  Counted(shapes, "shape", "shapes"), Counted(packs, "TAD pack", "TAD packs"),
                  Counted(Growth(before.tads.misses, after.tads.misses), "new pack", "new packs"),
                  UnsharedCost(before.payoff->unshared, after.payoff->unshared)));
}

std::string Footprint(const DaemonStats& stats) {
  return fmt::format("{} with {} of tables", FormatByteSize(stats.memory.used_bytes),
                     FormatByteSize(stats.tads.bytes));
}

}  // namespace

void ReportUsage(const DaemonStats& before, const DaemonStats& after, PoolOwner owner) {
  if (!before.payoff || !after.payoff) {
    return Complain("there is no report: the daemon is older than this program");
  }
  const bool hosts = owner == PoolOwner::kHost;
  const std::string pool = fmt::format("{} pool of {}", hosts ? "the host's" : "a temporary",
                                       FormatByteSize(after.memory.limit_bytes));
  const uint64_t workers = Growth(before.payoff->attachments, after.payoff->attachments);
  if (workers == 0) {
    return Complain(
        fmt::format("no worker attached to {}: only a program that uses libshapecache does, "
                    "or a JVM that runs ND4J operations on the CPU",
                    pool));
  }
  Complain(fmt::format("{} attached to {}{}", Counted(workers, "worker", "workers"), pool,
                       hosts ? "; these figures include any other jobs on the host" : ""));
  ReportRequests(before, after);
  Complain(hosts ? fmt::format("the pool went from {} to {}", Footprint(before), Footprint(after))
                 : fmt::format("the pool took: {} at the end; the tables' peak was {}",
                               Footprint(after), FormatByteSize(after.tads.peak_bytes)));
  if (const uint64_t evictions = Growth(before.tads.evictions, after.tads.evictions)) {
    Complain(fmt::format("it evicted {}; if they were asked for again, raise --memory-limit",
                         Counted(evictions, "pack", "packs")));
  }
  if (const uint64_t copies = Growth(before.fallbacks.total(), after.fallbacks.total())) {
    Complain(fmt::format("{} got a private copy instead", Counted(copies, "request", "requests")));
  }
}

}  // namespace shapecache::cli
