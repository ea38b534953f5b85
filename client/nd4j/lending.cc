#include "client/nd4j/lending.h"

namespace shapecache::nd4j {

std::span<const int64_t> Lend(std::span<const int64_t> words) noexcept { return words; }

void Reclaim(std::span<const int64_t> /*lent*/) noexcept {}

}  // namespace shapecache::nd4j
