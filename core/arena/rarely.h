#pragma once

namespace shapecache::internal {

// Keeps a test off the straight line of a hit. Unlike [[unlikely]], it reaches into || and &&.
[[gnu::always_inline]] constexpr bool Rarely(bool condition) noexcept {
  return __builtin_expect_with_probability(static_cast<int>(condition), 0, 0.999) != 0;
}

}  // namespace shapecache::internal
