#include "core/os/standard_streams.h"

#include <fcntl.h>
#include <unistd.h>

#include <utility>

namespace shapecache::internal {

StandardStreamsGuard::StandardStreamsGuard() noexcept {
  for (UniqueFd& placeholder : placeholders_) {
    // Reading or writing an O_PATH descriptor fails just as it does for a closed one.
    UniqueFd lowest(open("/", O_PATH | O_CLOEXEC));
    if (!lowest || lowest.get() > STDERR_FILENO) return;
    placeholder = std::move(lowest);
  }
}

}  // namespace shapecache::internal
