#pragma once

#include <array>

#include "core/os/unique_fd.h"

namespace shapecache::internal {

// While this object lives, no new descriptor gets the number 0, 1 or 2. Otherwise a file that is
// opened while a standard stream is closed would receive whatever the program prints. It fills
// those numbers with placeholders, on which reads and writes fail as they do on a closed
// descriptor.
class StandardStreamsGuard {
 public:
  StandardStreamsGuard() noexcept;

 private:
  std::array<UniqueFd, 3> placeholders_;
};

}  // namespace shapecache::internal
