// stats: the pool's figures, once or for ever.
#include <algorithm>

#include "client/cli/commands/commands.h"
#include "client/cli/io/json_writer.h"
#include "client/cli/io/output.h"
#include "client/cli/io/table.h"
#include "client/cli/io/watch.h"
#include "core/text/byte_size.h"
#include "core/text/printable.h"

namespace shapecache::cli {
namespace {

using text::FormatByteSize;
using Clock = std::chrono::steady_clock;

void AddCache(JsonWriter& json, std::string_view name, const CacheStats& cache) {
  json.Object(name)
      .Add("entries", cache.entries)
      .Add("bytes", cache.bytes)
      .Add("peak_entries", cache.peak_entries)
      .Add("peak_bytes", cache.peak_bytes)
      .Add("hits", cache.hits)
      .Add("misses", cache.misses)
      .Add("evictions", cache.evictions)
      .End();
}

void PrintJson(const DaemonStats& stats) {
  JsonWriter json;
  AddCache(json, "shapes", stats.shapes);
  AddCache(json, "tads", stats.tads);
  json.Object("memory")
      .Add("used_bytes", stats.memory.used_bytes)
      .Add("limit_bytes", stats.memory.limit_bytes)
      .Add("held_bytes", stats.memory.held_bytes)
      .Add("resident_bytes", stats.arena_resident_bytes)
      .End()
      .Add("clients", stats.clients);
  if (stats.payoff) {
    json.Add("attachments", stats.payoff->attachments)
        .Object("unshared")
        .Add("bytes", stats.payoff->unshared.now)
        .Add("peak_bytes", stats.payoff->unshared.peak)
        .Add("total_bytes", stats.payoff->unshared.total)
        .End();
  }
  json.Object("fallbacks")
      .Add("unavailable", stats.fallbacks.unavailable)
      .Add("timeout", stats.fallbacks.timeout)
      .Add("exhausted", stats.fallbacks.exhausted)
      .Add("handles", stats.fallbacks.handles)
      .End();
  json.Add("old_arena_bytes", stats.old_arena_bytes)
      .Add("blocked_sweeps", stats.blocked_sweeps)
      .Add("resizes", stats.resizes)
      .Add("loading", stats.loading)
      .Add("process_resident_bytes", stats.process_resident_bytes)
      .Add("uptime_seconds", stats.uptime_seconds)
      .Add("version", stats.version)
      .End();
}

std::string DescribeFallbacks(const FallbackStats& fallbacks) {
  if (fallbacks.total() == 0) return "0";
  return fmt::format("{}: {} unavailable, {} timeout, {} exhausted, {} handles",
                     Grouped(fallbacks.total()), Grouped(fallbacks.unavailable),
                     Grouped(fallbacks.timeout), Grouped(fallbacks.exhausted),
                     Grouped(fallbacks.handles));
}

// Such as "3 d 4:05:06".
std::string DescribeUptime(double seconds) {
  const auto all = static_cast<uint64_t>(seconds);
  const uint64_t days = all / 86400;
  return fmt::format("{}{}:{:02}:{:02}", days == 0 ? "" : fmt::format("{} d ", days),
                     all / 3600 % 24, all / 60 % 60, all % 60);
}

void PrintTables(const DaemonStats& stats) {
  std::vector<Row> caches = {{"", "SHAPES", "TADS"}};
  const auto add = [&](const char* name, uint64_t CacheStats::*field, auto format) {
    caches.push_back({name, format(stats.shapes.*field), format(stats.tads.*field)});
  };
  const auto ratio = [](const CacheStats& cache) {
    return Percent(cache.hits, cache.hits + cache.misses);
  };
  add("entries", &CacheStats::entries, Grouped);
  add("peak entries", &CacheStats::peak_entries, Grouped);
  add("bytes", &CacheStats::bytes, FormatByteSize);
  add("peak bytes", &CacheStats::peak_bytes, FormatByteSize);
  add("hits", &CacheStats::hits, Grouped);
  add("misses", &CacheStats::misses, Grouped);
  caches.push_back({"hit ratio", ratio(stats.shapes), ratio(stats.tads)});
  add("evictions", &CacheStats::evictions, Grouped);
  PrintTable(caches, {Align::kLeft, Align::kRight});

  const MemoryStats& memory = stats.memory;
  std::vector<Row> pool = {
      {},
      {"memory", fmt::format("{} of {} ({}), {} held", FormatByteSize(memory.used_bytes),
                             FormatByteSize(memory.limit_bytes),
                             Percent(memory.used_bytes, memory.limit_bytes),
                             FormatByteSize(memory.held_bytes))},
      {"clients", Grouped(stats.clients)},
      {"fallbacks", DescribeFallbacks(stats.fallbacks)}};
  if (stats.payoff) {
    pool.push_back({"tables", fmt::format("{}, against {} with one for each pack",
                                          FormatByteSize(stats.tads.bytes),
                                          FormatByteSize(stats.payoff->unshared.now))});
  }
  if (stats.old_arena_bytes > 0) {
    pool.push_back({"old arenas", FormatByteSize(stats.old_arena_bytes)});
  }
  if (stats.blocked_sweeps > 0) pool.push_back({"blocked sweeps", Grouped(stats.blocked_sweeps)});
  if (stats.resizes > 0) pool.push_back({"resizes", Grouped(stats.resizes)});
  if (stats.loading) pool.push_back({"state file", "still loading"});
  if (stats.uptime_seconds > 0) {
    pool.push_back({"resident", fmt::format("{} in the pool, {} in the daemon's process",
                                            FormatByteSize(stats.arena_resident_bytes),
                                            FormatByteSize(stats.process_resident_bytes))});
    pool.push_back({"uptime", DescribeUptime(stats.uptime_seconds)});
  }
  pool.push_back({"version", text::Printable(stats.version)});
  PrintTable(pool);
}

struct Sample {
  DaemonStats stats;
  Clock::time_point time = Clock::now();
};

void PrintRates(const Sample& before, const Sample& now) {
  const double seconds = std::chrono::duration<double>(now.time - before.time).count();
  const auto rate = [&](uint64_t CacheStats::*counter) {
    const uint64_t first = before.stats.shapes.*counter + before.stats.tads.*counter;
    const uint64_t last = now.stats.shapes.*counter + now.stats.tads.*counter;
    // Counters go back when the daemon restarts.
    return Grouped(
        static_cast<uint64_t>(static_cast<double>(last - std::min(first, last)) / seconds));
  };
  Print("\nPer second: {} hits, {} misses, {} evictions\n", rate(&CacheStats::hits),
        rate(&CacheStats::misses), rate(&CacheStats::evictions));
}

}  // namespace

ExitCode ShowStats(const Common& common) {
  const DaemonStats stats = Daemon(common.endpoint).Stats();
  common.json ? PrintJson(stats) : PrintTables(stats);
  return ExitCode::kOk;
}

ExitCode WatchStats(const Common& common, std::chrono::milliseconds period) {
  std::optional<Sample> previous;
  return Watch(period, common.json, [&] {
    const Sample sample{Daemon(common.endpoint).Stats()};
    common.json ? PrintJson(sample.stats) : PrintTables(sample.stats);
    if (previous && !common.json) PrintRates(*previous, sample);
    previous = sample;
    return ExitCode::kOk;
  });
}

}  // namespace shapecache::cli
