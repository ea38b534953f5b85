#include "core/arena/key_hash.h"

#include <unistd.h>

#include <algorithm>
#include <span>

#include "core/os/unique_fd.h"

namespace shapecache::internal {

HashSeed RandomHashSeed() {
  constexpr size_t kMostPerCall = 256;
  HashSeed seed{};
  for (auto rest = std::as_writable_bytes(std::span(&seed, 1)); !rest.empty();) {
    const size_t size = std::min(rest.size(), kMostPerCall);
    if (getentropy(rest.data(), size) != 0) ThrowErrno("cannot get random bytes");
    rest = rest.subspan(size);
  }
  // Odd, so that the product loses no bit of the sum.
  seed.multiplier |= 1;
  return seed;
}

}  // namespace shapecache::internal
