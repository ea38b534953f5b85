#pragma once

#include <atomic>
#include <cstddef>
#include <iosfwd>
#include <string>
#include <unordered_map>
#include <vector>

#include "client/lib/call_stack.h"
#include "client/lib/checked_fd.h"
#include "client/lib/hold.h"
#include "client/lib/process_lock.h"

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
    CallStack stack;
  };

  // Reads the variables. Warns, and goes without, if the file cannot be opened.
  RequestRecorder();

  [[nodiscard]] bool enabled() const noexcept { return !trace_path_.empty() || track_handles_; }

  // For Session alone.
  [[gnu::noinline]] void Record(const RecordHandle& answer) SC_EXCLUDES(process_mutex);
  // For a request that made no new handle.
  void Trace(const Key& key) SC_EXCLUDES(process_mutex);

  [[nodiscard]] std::vector<Origin> OriginsOf(const std::vector<const Hold*>& holds) const
      SC_REQUIRES(process_mutex);
  // Groups them by stack, the largest group first.
  void Print(size_t handles, const std::vector<Origin>& origins, std::ostream& out) const;

 private:
  // Opens the file again if the program has closed it.
  int TraceFile() SC_EXCLUDES(process_mutex);

  std::string trace_path_;  // Absolute. Empty if there is no trace.
  CheckedFd trace_ SC_GUARDED_BY(process_mutex);
  std::atomic<bool> trace_failed_ = false;
  const bool track_handles_;
  // Of each hold's latest handle, so releases need not report.
  std::unordered_map<const Hold*, Origin> origins_ SC_GUARDED_BY(process_mutex);
};

}  // namespace shapecache::internal
