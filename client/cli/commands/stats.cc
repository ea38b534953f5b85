// stats: the pool's figures, once or for ever.
#include <algorithm>

#include "client/cli/commands/commands.h"
#include "client/cli/io/json.h"
#include "client/cli/io/output.h"
#include "client/cli/io/table.h"
#include "client/cli/io/watch.h"
#include "core/stats/fields.h"
#include "core/text/byte_size.h"
#include "core/text/join.h"
#include "core/text/printable.h"

namespace shapecache::cli {
namespace {

using internal::CacheField;
using text::FormatByteSize;
using Clock = std::chrono::steady_clock;

template <typename Struct>
Json FieldsOf(const Struct& stats) {
  Json json;
  internal::ForEachField(stats, [&]<typename Value>(std::string_view name, const Value& value) {
    if constexpr (std::is_arithmetic_v<Value>) {
      json[std::string(name)] = value;
    } else {
      json[std::string(name)] = FieldsOf(value);
    }
  });
  return json;
}

Json ToJson(const DaemonStats& stats) {
  Json json = FieldsOf<Stats>(stats);
  json["memory"]["resident_bytes"] = stats.arena_resident_bytes;
  if (stats.savings) {
    const auto& [now, peak, total] = stats.savings->unshared;
    json["attachments"] = stats.savings->attachments;
    json["unshared"] = {{"bytes", now}, {"peak_bytes", peak}, {"total_bytes", total}};
  }
  json["fallbacks"] = FieldsOf(stats.fallbacks);
  json["old_arena_bytes"] = stats.old_arena_bytes;
  json["blocked_sweeps"] = stats.blocked_sweeps;
  json["resizes"] = stats.resizes;
  json["loading"] = stats.loading;
  json["process_resident_bytes"] = stats.process_resident_bytes;
  json["uptime_seconds"] = stats.uptime_seconds;
  json["version"] = stats.version;
  return json;
}

std::string DescribeFallbacks(const FallbackStats& fallbacks) {
  if (fallbacks.total() == 0) return "0";
  std::vector<std::string> reasons;
  internal::ForEachField(fallbacks, [&](std::string_view name, uint64_t count) {
    reasons.push_back(fmt::format("{} {}", Grouped(count), name));
  });
  return Grouped(fallbacks.total()) + ": " + text::Join(reasons, ", ");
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
  for (const CacheField& field : internal::kCacheFields) {
    std::string label(field.name);
    std::ranges::replace(label, '_', ' ');
    const auto format = field.kind == CacheField::Kind::kBytes ? FormatByteSize : Grouped;
    caches.push_back({label, format(stats.shapes.*field.member), format(stats.tads.*field.member)});
  }
  const auto ratio = [](const CacheStats& cache) {
    return Percent(cache.hits, cache.hits + cache.misses);
  };
  caches.push_back({"hit ratio", ratio(stats.shapes), ratio(stats.tads)});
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
  if (stats.savings) {
    pool.push_back({"tables", fmt::format("{}, against {} with one for each pack",
                                          FormatByteSize(stats.tads.bytes),
                                          FormatByteSize(stats.savings->unshared.now))});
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

ExitCode ShowStats(const CommonOptions& common) {
  const DaemonStats stats = Daemon(common.endpoint).Stats();
  common.json ? PrintJson(ToJson(stats)) : PrintTables(stats);
  return ExitCode::kOk;
}

ExitCode WatchStats(const CommonOptions& common, std::chrono::milliseconds period) {
  std::optional<Sample> previous;
  return Watch(period, common.json, [&] {
    const Sample sample{Daemon(common.endpoint).Stats()};
    common.json ? PrintJson(ToJson(sample.stats)) : PrintTables(sample.stats);
    if (previous && !common.json) PrintRates(*previous, sample);
    previous = sample;
    return ExitCode::kOk;
  });
}

}  // namespace shapecache::cli
