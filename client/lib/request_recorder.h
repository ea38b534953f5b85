#pragma once

#include <atomic>
#include <cstddef>
#include <iosfwd>
#include <string>
#include <unordered_map>
#include <vector>

#include "client/lib/hold.h"
#include "core/os/unique_fd.h"

namespace shapecache::internal {

// The two opt-in records of a client's requests:
//
//   SHAPECACHE_TRACE=FILE       appends each request to a key file
//   SHAPECACHE_TRACK_HANDLES=1  remembers the stack that made each shared handle
//
// While neither is on, hits never come here.
class RequestRecorder {
 public:
  struct Origin {
    std::string key;
    std::vector<void*> stack;
  };

  // Reads the variables. Warns, and goes without, if the file cannot be opened.
  RequestRecorder();

  [[nodiscard]] bool enabled() const noexcept { return trace_ || track_handles_; }

  // Do not hold the process lock for these two. Trace is for a request that made no new handle.
  void Record(const Held& answer);
  void Trace(const Key& key);

  // Call under the process lock.
  [[nodiscard]] std::vector<Origin> OriginsOf(const std::vector<const Hold*>& holds) const;
  // Groups them by stack, the largest group first.
  void Print(size_t handles, const std::vector<Origin>& origins, std::ostream& out) const;

 private:
  UniqueFd trace_;
  std::atomic<bool> trace_failed_ = false;
  const bool track_handles_;
  // Of each hold's latest handle, so releases need not report. Under the process lock.
  std::unordered_map<const Hold*, Origin> origins_;
};

}  // namespace shapecache::internal
