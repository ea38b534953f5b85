// Usage: shapecache_hit_ratios DIRECTORY [TRACE...]
//
// Replays request patterns, and the given traces at 1/2 and 1/8 of their footprint, through the
// real pool and reader. Prints a line of JSON for each, and leaves the same requests in DIRECTORY
// for policies.py to give to other policies.
#include <algorithm>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <numeric>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/text/trace.h"
#include "tests/support/request_patterns.h"
#include "tests/unit/pool/in_process_worker.h"

namespace shapecache::internal {
namespace {

using test::KeyMix;

// The bytes of each key's record. A shape or a table is charged in equal parts to the keys that
// use it, and the index to nobody. So a peer has the gain of sharing, and none of its constraints.
std::vector<uint32_t> SizesOf(const text::Trace& trace) {
  Pool pool({.memory_limit = kMaxMemoryLimit / 4});
  std::vector<std::vector<const Record*>> records;
  std::unordered_map<const Record*, size_t> users;
  for (const text::Request& request : trace.keys) {
    const Record& entry = *pool.GetOrCreate(request.key()).entry;
    records.push_back(entry.key().is_tad() ? std::vector{&entry, &entry.tad_shape(), &entry.table()}
                                           : std::vector{&entry});
    for (const Record* record : records.back()) ++users[record];
  }
  std::vector<uint32_t> sizes(records.size());
  for (size_t key = 0; key < records.size(); ++key) {
    for (const Record* record : records[key]) sizes[key] += record->size() / users[record];
  }
  return sizes;
}

// In libCacheSim's format "oracleGeneral".
void WriteRequests(const text::Trace& trace, const std::vector<uint32_t>& sizes,
                   const std::string& path) {
  struct [[gnu::packed]] Request {
    uint32_t time;
    uint64_t id;
    uint32_t size;
    int64_t next_access;
  };
  std::vector<Request> requests(trace.order.size());
  std::vector<int64_t> next_access(trace.keys.size(), -1);
  for (size_t i = requests.size(); i-- > 0;) {
    const uint32_t key = trace.order[i];
    requests[i] = {0, key + 1, sizes[key], std::exchange(next_access[key], i + 1)};
  }
  std::ofstream(path, std::ios::binary)
      .write(reinterpret_cast<const char*>(requests.data()),
             static_cast<std::streamsize>(requests.size() * sizeof(Request)));
}

class Report {
 public:
  explicit Report(std::string directory) : directory_(std::move(directory)) {}

  void AddPatterns(KeyMix mix, const std::string& keys, uint64_t limit) {
    const auto add = [&](const std::string& pattern, double fill, auto make) {
      const text::Trace trace = make(test::KeySet{mix, fill, limit});
      std::ostringstream name;
      name << keys << " taking " << fill << " limits";
      Add(pattern, name.str(), trace, SizesOf(trace), limit);
    };
    for (const double fill : {0.8, 0.85, 1.0, 1.3, 2.0, 4.0}) add("Loop", fill, test::Loop);
    for (const double fill : {0.25, 0.5, 0.75}) add("Shifting sets", fill, test::ShiftingSets);
    for (const double fill : {1.25, 2.0, 4.0, 8.0}) {
      add("Uniform", fill, [](const test::KeySet& set) { return test::Zipf(set, 0); });
      add("Zipf 0.7", fill, [](const test::KeySet& set) { return test::Zipf(set, 0.7); });
      add("Zipf 1.0", fill, [](const test::KeySet& set) { return test::Zipf(set, 1); });
    }
  }

  void AddTrace(const text::Trace& trace) {
    const std::vector<uint32_t> sizes = SizesOf(trace);
    const uint64_t footprint = std::reduce(sizes.begin(), sizes.end(), uint64_t{0});
    for (const int part : {2, 8}) {
      const bool too_small = footprint / part < kMinMemoryLimit;
      Add("Traces at 1/" + std::to_string(part), trace.name + (too_small ? " at 256 KiB" : ""),
          trace, sizes, too_small ? kMinMemoryLimit : footprint / part);
    }
  }

 private:
  void Add(const std::string& pattern, const std::string& name, const text::Trace& trace,
           const std::vector<uint32_t>& sizes, uint64_t limit) {
    const std::string path = directory_ + "/" + std::to_string(++count_);
    WriteRequests(trace, sizes, path);
    std::cout << R"({"pattern": ")" << pattern << R"(", "name": )" << std::quoted(name)
              << R"(, "file": )" << std::quoted(path) << R"(, "limit": )" << limit
              << R"(, "hit_ratio": )" << HitRatio(trace, limit) << "}\n";
  }

  const std::string directory_;
  int count_ = 0;
};

}  // namespace
}  // namespace shapecache::internal

int main(int argc, char** argv) {
  using namespace shapecache;  // NOLINT(google-build-using-namespace)
  if (argc < 2) return 2;
  internal::Report report(argv[1]);
  report.AddPatterns(test::KeyMix::kShapes, "shapes", 2 * internal::kMiB);
  report.AddPatterns(test::KeyMix::kMixed, "shapes and packs", 8 * internal::kMiB);
  report.AddPatterns(test::KeyMix::kTables, "packs", 16 * internal::kMiB);
  for (const char* path : std::span(argv, argc).subspan(2)) report.AddTrace(text::LoadTrace(path));
}
