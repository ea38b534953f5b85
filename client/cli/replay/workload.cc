#include "client/cli/replay/workload.h"

#include <limits>
#include <set>
#include <unordered_map>

#include "core/shape/refuse.h"
#include "core/shape/tad_plan.h"
#include "core/text/key_file.h"
#include "core/text/trace.h"

namespace shapecache::cli {
namespace {

void CountPrivateBytes(Workload& workload) {
  std::set<std::vector<int64_t>> shapes;
  uint64_t words = 0;
  for (const text::Request& request : workload.keys) {
    if (request.dims) {
      const internal::TadPlan plan = internal::PlanTad(request.key());
      shapes.insert(plan.words);
      words += plan.count;
      ++workload.packs;
    } else {
      shapes.insert(request.words);
    }
  }
  for (const std::vector<int64_t>& shape : shapes) words += shape.size();
  workload.private_bytes = words * sizeof(int64_t);
}

}  // namespace

Workload LoadWorkload(const std::vector<std::string>& traces) {
  constexpr uint32_t kUnseen = std::numeric_limits<uint32_t>::max();
  Workload workload;
  std::unordered_map<std::string, uint32_t> index_of_key;
  for (const std::string& path : traces) {
    const text::Trace trace = text::LoadTrace(path);
    std::vector<uint32_t> merged(trace.keys.size(), kUnseen);
    for (const uint32_t index : trace.order) {
      if (merged[index] == kUnseen) {
        const text::Request& request = trace.keys[index];
        const auto [found, is_new] =
            index_of_key.try_emplace(text::FormatKeyLine(request.key()), workload.keys.size());
        if (is_new) workload.keys.push_back(request);
        merged[index] = found->second;
      }
      workload.order.push_back(merged[index]);
    }
  }
  if (workload.order.empty()) internal::Refuse("there is no request to replay");
  CountPrivateBytes(workload);
  return workload;
}

}  // namespace shapecache::cli
