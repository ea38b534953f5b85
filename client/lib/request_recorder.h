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

// Records a client's requests, in two ways that environment variables turn on:
//
//   SHAPECACHE_TRACE=FILE       appends each request to a key file
//   SHAPECACHE_TRACK_HANDLES=1  remembers the stack that made each shared handle
//
// While both are off, hits never reach this class.
class RequestRecorder {
 public:
  struct Origin {
    std::string key;
    CallStack stack;
  };

  // Reads the variables. If the trace file cannot be opened, it warns and traces nothing.
  RequestRecorder();

  [[nodiscard]] bool enabled() const noexcept { return !trace_path_.empty() || track_handles_; }

  // Traces the request that `answer` answers, and remembers its stack. Only Session may call this,
  // because it skips a fixed number of stack frames.
  [[gnu::noinline]] void Record(const RecordHandle& answer) SC_EXCLUDES(process_mutex);
  // Only appends `key` to the trace. Use it for a request that made no new handle.
  void Trace(const Key& key) SC_EXCLUDES(process_mutex);

  [[nodiscard]] std::vector<Origin> OriginsOf(const std::vector<const Hold*>& holds) const
      SC_REQUIRES(process_mutex);
  // Prints the number of live `handles`, and then `origins` grouped by stack, the largest group
  // first.
  void Print(size_t handles, const std::vector<Origin>& origins, std::ostream& out) const;

 private:
  // Returns the trace file's descriptor, or -1. It opens the file again if the program has closed
  // it.
  int TraceFile() SC_EXCLUDES(process_mutex);

  std::string trace_path_;  // Absolute. Empty if there is no trace.
  CheckedFd trace_ SC_GUARDED_BY(process_mutex);
  std::atomic<bool> trace_failed_ = false;
  const bool track_handles_;
  // The origin of each hold's latest handle. An entry is overwritten when its hold is reused, so a
  // release need not update this map.
  std::unordered_map<const Hold*, Origin> origins_ SC_GUARDED_BY(process_mutex);
};

}  // namespace shapecache::internal
