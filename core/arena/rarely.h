#pragma once

namespace shapecache::internal {

// Returns `condition`, and tells the compiler that it is almost always false, so that a cache hit
// runs without taken branches. Unlike [[unlikely]], it can mark one operand of || or &&.
[[gnu::always_inline]] constexpr bool Rarely(bool condition) noexcept {
  return __builtin_expect_with_probability(static_cast<int>(condition), 0, 0.999) != 0;
}

}  // namespace shapecache::internal
