// A hook for tests that look for use after release. All shape words and offsets that the agent
// gives to libnd4j pass through these two functions. In the shipped agent they do nothing. The
// tests link versions in which Lend returns a copy, and Reclaim makes that copy unreadable.
#pragma once

#include <cstdint>
#include <span>

namespace shapecache::nd4j {

// Returns the same words, which libnd4j may read until they are passed to Reclaim.
std::span<const int64_t> Lend(std::span<const int64_t> words) noexcept;
void Reclaim(std::span<const int64_t> lent) noexcept;

}  // namespace shapecache::nd4j
