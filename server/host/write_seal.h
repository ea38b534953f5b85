#pragma once

namespace shapecache::server {

// Tries to write to a memory file that has F_SEAL_FUTURE_WRITE, and returns whether the kernel
// refused. gVisor accepts that seal and ignores it. The file's contents stay as they are, provided
// that nothing else is writing to it.
[[nodiscard]] bool WriteSealIsEnforced(int fd);

}  // namespace shapecache::server
