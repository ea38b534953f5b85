#include "client/lib/request_recorder.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <ostream>
#include <set>
#include <string_view>
#include <system_error>
#include <utility>

#include "client/lib/warn.h"
#include "client/lib/write_signals_guard.h"
#include "core/os/environment.h"
#include "core/os/runtime_dir.h"
#include "core/os/standard_streams.h"

namespace shapecache::internal {
namespace {

constexpr size_t kKeysShownPerStack = 10;

// An even sample, since an interpreter's stack is the same for many of its program's lines.
void PrintSampleOfKeys(const std::vector<const RequestRecorder::Origin*>& group,
                       std::ostream& out) {
  std::vector<std::string_view> keys;
  keys.reserve(group.size());
  for (const RequestRecorder::Origin* origin : group) keys.emplace_back(origin->key);
  std::ranges::sort(keys);
  std::set<std::string_view> sample;
  for (size_t i = 0; i < kKeysShownPerStack; ++i) {
    sample.insert(keys[i * keys.size() / kKeysShownPerStack]);
  }
  for (const std::string_view key : sample) out << "  " << key << '\n';
}

UniqueFd OpenTrace(const std::string& path, int flags) {
  const StandardStreamsGuard guard;
  return UniqueFd(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | flags, 0666));
}

}  // namespace

RequestRecorder::RequestRecorder() : track_handles_(EnvironmentSwitch("SHAPECACHE_TRACK_HANDLES")) {
  const std::string path = Environment("SHAPECACHE_TRACE");
  if (path.empty()) return;
  UniqueFd file = OpenTrace(path, 0);
  if (!file) {
    const std::string cause = std::generic_category().message(errno);
    Warn("cannot open SHAPECACHE_TRACE=" + path + ": " + cause + "; recording nothing");
    return;
  }
  trace_ = CheckedFd(std::move(file));
  trace_path_ = AbsolutePath(path);
}

int RequestRecorder::TraceFile() {
  const ProcessLock lock;
  // A FIFO that has lost its reader must not block us under the lock.
  if (trace_.Get() < 0) trace_ = CheckedFd(OpenTrace(trace_path_, O_NONBLOCK));
  return trace_.Get();
}

void RequestRecorder::Trace(const Key& key) {
  if (trace_path_.empty()) return;
  // One append per line: threads and processes can share the file, and a kill loses nothing.
  const std::string line = FormatKeyLine(key) + '\n';
  const WriteSignalsGuard guard;
  if (write(TraceFile(), line.data(), line.size()) != std::ssize(line) &&
      !trace_failed_.exchange(true)) {
    Warn("cannot write to SHAPECACHE_TRACE, so the trace is incomplete");
  }
}

void RequestRecorder::Record(const RecordHandle& answer) {
  Trace(answer.record->key());
  if (!track_handles_ || answer.hold->cell == nullptr) return;
  std::string key = FormatKeyLine(answer.record->key());
  // We return to a function of Session, and only the library calls those.
  CallStack stack = CaptureStackBeyond(__builtin_return_address(0), /*skipped=*/1);
  const ProcessLock lock;
  origins_[answer.hold.get()] = {std::move(key), std::move(stack)};
}

std::vector<RequestRecorder::Origin> RequestRecorder::OriginsOf(
    const std::vector<const Hold*>& holds) const {
  std::vector<Origin> origins;
  for (const Hold* hold : holds) {
    const auto found = origins_.find(hold);
    if (found != origins_.end()) origins.push_back(found->second);
  }
  return origins;
}

void RequestRecorder::Print(size_t handles, const std::vector<Origin>& origins,
                            std::ostream& out) const {
  out << "live shared handles: " << handles << '\n';
  if (!track_handles_) out << "set SHAPECACHE_TRACK_HANDLES=1 to see where they were made\n";

  std::map<CallStack, std::vector<const Origin*>> by_stack;
  for (const Origin& origin : origins) by_stack[origin.stack].push_back(&origin);
  std::multimap<size_t, const std::vector<const Origin*>*, std::greater<>> by_size;
  for (const auto& [stack, group] : by_stack) by_size.emplace(group.size(), &group);
  for (const auto& [size, group] : by_size) {
    out << '\n' << size << " made here, such as:\n";
    PrintSampleOfKeys(*group, out);
    PrintCallStack(group->front()->stack, out);
  }
}

}  // namespace shapecache::internal
