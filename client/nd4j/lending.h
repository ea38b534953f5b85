// Every word that the agent gives to libnd4j passes through these two functions. In the product
// they do nothing. The tests link others, which lend a copy and make it unreadable afterwards.
#pragma once

#include <cstdint>
#include <span>

namespace shapecache::nd4j {

// Returns the same words, which libnd4j may read until they are passed to Reclaim.
std::span<const int64_t> Lend(std::span<const int64_t> words) noexcept;
void Reclaim(std::span<const int64_t> lent) noexcept;

}  // namespace shapecache::nd4j
