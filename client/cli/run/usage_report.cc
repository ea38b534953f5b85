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

}  // namespace

void ReportUsage(const DaemonStats& before, const DaemonStats& after, PoolOwner owner) {
  const bool hosts = owner == PoolOwner::kHost;
  const std::string pool = fmt::format("{} pool of {}", hosts ? "the host's" : "a temporary",
                                       FormatByteSize(after.memory.limit_bytes));
  const uint64_t workers = Growth(before.attachments, after.attachments);
  const uint64_t shapes = Growth(Requests(before.shapes), Requests(after.shapes));
  const uint64_t packs = Growth(Requests(before.tads), Requests(after.tads));
  if (workers == 0) {
    Complain(
        fmt::format("no worker attached to {}: only a program that uses libshapecache does, "
                    "or a JVM that runs ND4J operations on the CPU",
                    pool));
    return;
  }
  Complain(fmt::format("{} attached to {}{}", Counted(workers, "worker", "workers"), pool,
                       hosts ? "; these figures include any other jobs on the host" : ""));
  Complain(
      fmt::format("asked for: {} and {}; with a table each, the {} would take {}",
                  Counted(shapes, "shape", "shapes"), Counted(packs, "TAD pack", "TAD packs"),
                  Counted(Growth(before.tads.misses, after.tads.misses), "new pack", "new packs"),
                  FormatByteSize(Growth(before.unshared.total, after.unshared.total))));
  Complain(fmt::format("the pool took: {} in all at the end, with {} of tables ({} at their peak)",
                       FormatByteSize(after.memory.used_bytes), FormatByteSize(after.tads.bytes),
                       FormatByteSize(after.tads.peak_bytes)));
  if (const uint64_t copies = Growth(before.fallbacks.total(), after.fallbacks.total())) {
    Complain(fmt::format("{} got a private copy instead", Counted(copies, "request", "requests")));
  }
}

}  // namespace shapecache::cli
