#include "client/cli/run/usage_report.h"

#include <string>

#include "client/cli/io/output.h"
#include "core/text/byte_size.h"

namespace shapecache::cli {
namespace {

using text::FormatByteSize;

uint64_t Requests(const CacheStats& cache) { return cache.hits + cache.misses; }

// libnd4j would not pay twice for a pack that was dropped and made again, and the pool cannot tell
// which those are. So once it has dropped any, only a range is known.
std::string UnsharedCost(const UnsharedBytes& before, const UnsharedBytes& after) {
  std::string most = FormatByteSize(after.total - before.total);
  if (after.total - after.now == before.total - before.now) return most;
  return fmt::format("between {} and {}", FormatByteSize(after.peak - before.peak), most);
}

void ReportRequests(const DaemonStats& before, const DaemonStats& after) {
  const uint64_t shapes = Requests(after.shapes) - Requests(before.shapes);
  const uint64_t packs = Requests(after.tads) - Requests(before.tads);
  PrintToStderr(
      fmt::format("asked for: {} and {}; with a table each, the pool's new packs would take {}",
                  Counted(shapes, "shape", "shapes"), Counted(packs, "TAD pack", "TAD packs"),
                  UnsharedCost(before.savings->unshared, after.savings->unshared)));
}

std::string DescribeUse(const DaemonStats& stats) {
  return fmt::format("{} with {} of tables", FormatByteSize(stats.memory.used_bytes),
                     FormatByteSize(stats.tads.bytes));
}

}  // namespace

void ReportUsage(const DaemonStats& before, const DaemonStats& after, PoolOwner owner) {
  if (!before.savings || !after.savings) {
    return PrintToStderr("there is no report: the daemon is older than this program");
  }
  if (before.start_time_unix_nanos != after.start_time_unix_nanos) {
    return PrintToStderr("there is no report: the daemon was restarted while the command ran");
  }
  const bool hosts = owner == PoolOwner::kHost;
  const std::string pool = fmt::format("{} pool of {}", hosts ? "the host's" : "a temporary",
                                       FormatByteSize(after.memory.limit_bytes));
  const uint64_t workers = after.savings->attachments - before.savings->attachments;
  if (workers == 0) {
    return PrintToStderr(
        fmt::format("no worker attached to {}: only a program that uses libshapecache does, "
                    "or a JVM that runs ND4J operations on the CPU",
                    pool));
  }
  PrintToStderr(fmt::format("{} attached to {}{}", Counted(workers, "worker", "workers"), pool,
                            hosts ? "; these figures include any other jobs on the host" : ""));
  ReportRequests(before, after);
  PrintToStderr(
      hosts ? fmt::format("the pool went from {} to {}", DescribeUse(before), DescribeUse(after))
            : fmt::format("the pool took: {} at the end; the tables' peak was {}",
                          DescribeUse(after), FormatByteSize(after.tads.peak_bytes)));
  if (const uint64_t evictions = after.tads.evictions - before.tads.evictions) {
    PrintToStderr(fmt::format("it evicted {}; if they were asked for again, raise --memory-limit",
                              Counted(evictions, "pack", "packs")));
  }
  if (const uint64_t copies = after.fallbacks.total() - before.fallbacks.total()) {
    PrintToStderr(fmt::format("{} got a private copy instead, which these figures may leave out",
                              Counted(copies, "request", "requests")));
  }
}

}  // namespace shapecache::cli
