#include "tests/fault/soak/report.h"

#include <algorithm>
#include <iomanip>
#include <ostream>
#include <string>

#include "tests/fault/probes.h"

namespace shapecache::test {
namespace {

using std::to_string;

constexpr int64_t kMostGrowthKiB = 1024;
constexpr int64_t kMostGrowthDescriptors = 6;
// In a shorter run, pools and allocators are still filling, and the few samples of the daemon's
// descriptors mostly tell how many forked children were alive just then.
constexpr std::chrono::seconds kShortestToJudgeGrowth{120};

class Verdict {
 public:
  explicit Verdict(std::ostream& out) : out_(out) {}

  void Show(const std::string& what, const std::string& value, const std::string& note = "") {
    out_ << std::left << std::setw(36) << what << std::right << std::setw(16) << value << "  "
         << note << '\n';
  }

  void Require(bool holds, const std::string& what, const std::string& value,
               const std::string& rule) {
    Show(what, value, (holds ? "ok: " : "FAILED: ") + rule);
    passed_ = passed_ && holds;
  }

  void AtLeast(int64_t least, const std::string& what, int64_t value) {
    Require(value >= least, what, to_string(value), "at least " + to_string(least));
  }

  void AtMost(int64_t most, const std::string& what, int64_t value) {
    Require(value <= most, what, to_string(value), "at most " + to_string(most));
  }

  [[nodiscard]] bool passed() const { return passed_; }

 private:
  std::ostream& out_;
  bool passed_ = true;
};

// The median of one quarter of the samples, counted from 0.
int64_t MedianOfQuarter(const std::vector<int64_t>& samples, int64_t quarter) {
  if (samples.empty()) return 0;
  const int64_t last = std::ssize(samples) - 1;
  std::vector<int64_t> part(samples.begin() + last * quarter / 4,
                            samples.begin() + last * (quarter + 1) / 4 + 1);
  std::ranges::sort(part);
  return part[part.size() / 2];
}

// Compares the last quarter with the second. The first is for warming up.
void JudgeFootprint(const std::string& name, const Footprint& footprint, bool judge_memory,
                    bool judge_descriptors, Verdict& verdict) {
  const auto flat = [&](const std::string& what, const std::vector<int64_t>& samples, int64_t unit,
                        int64_t most_growth, bool judge) {
    const int64_t early = MedianOfQuarter(samples, 1) / unit;
    const int64_t late = MedianOfQuarter(samples, 3) / unit;
    const std::string change = to_string(early) + " to " + to_string(late);
    if (!judge) return verdict.Show(name + what, change, "not judged in a short or sanitized run");
    verdict.Require(early > 0 && late <= early + most_growth, name + what, change,
                    "grows by at most " + to_string(most_growth));
  };
  flat(", resident KiB", footprint.resident_bytes, 1024, kMostGrowthKiB, judge_memory);
  flat(", descriptors", footprint.descriptors, 1, kMostGrowthDescriptors, judge_descriptors);
}

}  // namespace

bool Judge(const Findings& findings, const Scoreboard& board, std::ostream& out) {
  Verdict verdict(out);
  const auto per_ten_minutes = [&](int64_t count) {
    return std::max<int64_t>(1, count * findings.duration / std::chrono::minutes(10));
  };
  verdict.Show("working set, bytes", to_string(findings.working_set_bytes));
  verdict.AtMost(static_cast<int64_t>(findings.limit_bytes), "most of the pool in use, bytes",
                 static_cast<int64_t>(findings.most_used_bytes));
  verdict.AtMost(0, "pools over their own limit", findings.overfull_pools);
  verdict.AtLeast(per_ten_minutes(100), "daemon kills", findings.daemon_kills);
  verdict.AtLeast(per_ten_minutes(1000), "worker kills", findings.worker_kills);
  verdict.AtLeast(per_ten_minutes(60), "runtime directory deletions", findings.directory_deletions);
  verdict.AtLeast(per_ten_minutes(20), "starts beside the old daemon", findings.daemon_overlaps);
  verdict.AtLeast(per_ten_minutes(300), "daemonisations", board.daemonisations);
  verdict.AtLeast(per_ten_minutes(100), "streams closed while connected", board.stream_closings);
  verdict.AtLeast(per_ten_minutes(200), "streams closed before connecting",
                  board.connections_without_streams);
  verdict.AtLeast(1, "daemon pauses", findings.daemon_pauses);
  verdict.AtLeast(1, "worker pauses", findings.worker_pauses);
  verdict.AtLeast(1, "clears", findings.clears);
  verdict.AtLeast(per_ten_minutes(100), "resizes", findings.resizes);
  verdict.AtLeast(1, "forks", board.forks);
  verdict.AtLeast(1, "evictions", static_cast<int64_t>(findings.evictions));
  verdict.AtLeast(1, "private answers", board.private_answers);
  verdict.AtLeast(board.private_answers / 10 + 1, "shared answers", board.shared_answers);
  verdict.AtMost(0, "wrong answers", board.wrong_answers);
  verdict.AtMost(0, "program's descriptors touched", board.touched_descriptors);
  verdict.AtMost(0, "crashes", findings.crashes);
  verdict.AtMost(0, "hangs", findings.hangs);
  verdict.AtMost(0, "children that crashed or hung", board.failed_children);
  verdict.Require(findings.all_let_go, "clients and holds at the end",
                  findings.all_let_go ? "none" : "some", "none");

  verdict.AtMost(findings.idle_descriptors, "daemon's descriptors at the end",
                 findings.final_descriptors);

  const bool is_long = findings.duration >= kShortestToJudgeGrowth;
  const bool judge_memory = !kSanitized && is_long;
  JudgeFootprint("last daemon", findings.last_daemon, judge_memory, is_long, verdict);
  for (int i = 0; i < kLongLivedWorkers; ++i) {
    JudgeFootprint("long-lived worker " + to_string(i), findings.workers[i], judge_memory, true,
                   verdict);
  }
  out << (verdict.passed() ? "passed" : "FAILED") << '\n';
  return verdict.passed();
}

}  // namespace shapecache::test
