#pragma once

#include <array>

#include "core/os/unique_fd.h"

namespace shapecache::internal {

// While it lives, no new descriptor gets the number 0, 1 or 2. Otherwise a file that is opened
// while a standard stream is closed would receive whatever the program prints. To the program, such
// a stream still fails as a closed one does.
class StandardStreamsGuard {
 public:
  StandardStreamsGuard() noexcept;

 private:
  std::array<UniqueFd, 3> placeholders_;
};

}  // namespace shapecache::internal
