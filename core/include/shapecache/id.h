#pragma once

#include <compare>
#include <cstdint>
#include <iosfwd>
#include <string>

#include "shapecache/export.h"

namespace shapecache {

// Identifies a shape or a TAD pack. It is the XXH3-128 hash of its key, so it is the same on every
// host.
struct SHAPECACHE_EXPORT Id {
  uint64_t high = 0;
  uint64_t low = 0;

  // Returns 32 lower-case hex digits, `high` first, which is xxHash's canonical form.
  [[nodiscard]] std::string ToString() const;

  friend auto operator<=>(const Id&, const Id&) = default;
};

SHAPECACHE_EXPORT std::ostream& operator<<(std::ostream& out, const Id& id);

}  // namespace shapecache

template <>
struct std::hash<shapecache::Id> {
  size_t operator()(const shapecache::Id& id) const noexcept { return id.low; }
};
