// The one description of the statistics: the name of each field, and the order of the fields.
//
// The local protocol, gRPC, the metrics, the CLI and the bindings all go through it. A field has
// the same name in the gRPC message, in JSON and in Python. The local protocol, the C structs and
// Java's records depend on the order, so add a field only at the very end.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "shapecache/stats.h"

namespace shapecache::internal {

struct CacheField {
  enum class Kind {
    kEntries,  // A number of entries, which may fall.
    kBytes,    // A size, which may fall.
    kEvents,   // A count that only grows.
  };

  std::string_view name;
  uint64_t CacheStats::*member;
  Kind kind;
  std::string_view help;
};

inline constexpr auto kCacheFields = std::to_array<CacheField>({
    {"entries", &CacheStats::entries, CacheField::Kind::kEntries, "Entries in the pool."},
    {"bytes", &CacheStats::bytes, CacheField::Kind::kBytes,
     "Payload in the pool: 8 per word of a shape, and each table once."},
    {"peak_entries", &CacheStats::peak_entries, CacheField::Kind::kEntries,
     "The most entries since the daemon started."},
    {"peak_bytes", &CacheStats::peak_bytes, CacheField::Kind::kBytes,
     "The most payload since the daemon started."},
    {"hits", &CacheStats::hits, CacheField::Kind::kEvents,
     "Requests that found their entry, in a worker or in the daemon."},
    {"misses", &CacheStats::misses, CacheField::Kind::kEvents,
     "Requests that did not find their entry."},
    {"evictions", &CacheStats::evictions, CacheField::Kind::kEvents,
     "Entries dropped to make room."},
});

// Calls `visit(name, field)` for each field of a struct of shapecache/stats.h. A field is a number
// or another such struct, and is const if `stats` is.
template <typename Struct, typename Visit>
constexpr void ForEachField(Struct& stats, Visit visit) {
  using Plain = std::remove_const_t<Struct>;
  if constexpr (std::same_as<Plain, CacheStats>) {
    for (const CacheField& field : kCacheFields) visit(field.name, stats.*field.member);
  } else if constexpr (std::same_as<Plain, MemoryStats>) {
    visit("used_bytes", stats.used_bytes);
    visit("limit_bytes", stats.limit_bytes);
    visit("held_bytes", stats.held_bytes);
  } else if constexpr (std::same_as<Plain, FallbackStats>) {
    visit("unavailable", stats.unavailable);
    visit("timeout", stats.timeout);
    visit("exhausted", stats.exhausted);
    visit("handles", stats.handles);
  } else if constexpr (std::same_as<Plain, LocalStats>) {
    visit("attached", stats.attached);
    visit("hits", stats.hits);
    visit("misses", stats.misses);
    visit("fallbacks", stats.fallbacks);
    visit("attachments", stats.attachments);
    visit("handles", stats.handles);
    visit("private_cache_bytes", stats.private_cache_bytes);
    visit("old_arena_bytes", stats.old_arena_bytes);
    visit("async_copies", stats.async_copies);
  } else {
    static_assert(std::derived_from<Plain, Stats>);
    visit("shapes", stats.shapes);
    visit("tads", stats.tads);
    visit("memory", stats.memory);
    visit("clients", stats.clients);
  }
}

// Calls `visit(number)` for each number in `stats`, also in the structs within it.
template <typename Struct, typename Visit>
constexpr void ForEachNumber(Struct& stats, Visit visit) {
  if constexpr (std::is_arithmetic_v<Struct>) {
    visit(stats);
  } else {
    ForEachField(stats,
                 [&](std::string_view /*name*/, auto& field) { ForEachNumber(field, visit); });
  }
}

}  // namespace shapecache::internal
