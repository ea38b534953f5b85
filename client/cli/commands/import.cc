// import: streams key files into the pool.
#include "client/cli/commands/commands.h"
#include "client/cli/io/json.h"
#include "client/cli/io/output.h"
#include "client/cli/io/progress.h"
#include "core/shape/tad_plan.h"
#include "core/text/key_file.h"

namespace shapecache::cli {
namespace {

// A batch is also sent once its tables have this many offsets, so that it fits the time-out.
constexpr int64_t kMaxBatchOffsets = int64_t{1} << 22;
constexpr uint64_t kMaxComplaints = 100;

struct Totals {
  uint64_t created = 0;
  uint64_t existing = 0;
  uint64_t invalid = 0;    // Lines, and files that cannot be opened.
  uint64_t exhausted = 0;  // Valid lines for which the pool had no room.

  [[nodiscard]] uint64_t imported() const { return created + existing; }
  [[nodiscard]] uint64_t refused() const { return invalid + exhausted; }
};

class Importer {
 public:
  explicit Importer(Daemon& daemon) : daemon_(daemon) {}

  void Import(const std::string& path) {
    name_ = path == "-" ? "standard input" : path;
    std::optional<text::KeyFileReader> reader;
    try {
      reader.emplace(path);
    } catch (const Error& error) {
      return Refuse(error.code(), error.what());
    }
    while (std::optional<text::KeyLine> line = reader->Next()) {
      line->ok() ? Add(*line) : RefuseLine(line->number, ErrorCode::kInvalidArgument, line->error);
      if (batch_.size() < Daemon::kMaxBatch && batch_offsets_ < kMaxBatchOffsets) continue;
      Send();
      const uint64_t total = reader->total_bytes().value_or(0);
      progress_.Show(fmt::format("importing: {} keys{}{}", Grouped(totals_.imported()),
                                 total > 0 ? ", " : "",
                                 total > 0 ? Percent(reader->bytes_read(), total) : ""));
    }
    Send();
    progress_.Erase();
  }

  [[nodiscard]] const Totals& totals() const { return totals_; }

 private:
  void Add(const text::KeyLine& line) {
    if (line.request.dims) batch_offsets_ += internal::PlanTad(line.request.key()).count;
    line_numbers_.push_back(line.number);
    // Normalised, since a valid line may repeat an axis any number of times.
    batch_.push_back(text::Request::From(line.request.key()));
  }

  void Send() {
    if (batch_.empty()) return;
    std::vector<BatchResult> results;
    try {
      results = daemon_.GetOrCreateBatch(batch_);
    } catch (const Error& error) {
      throw Error(error.code(),
                  fmt::format("{}: stopped at line {}: {}", name_, line_numbers_[0], error.what()));
    }
    for (size_t i = 0; i < results.size(); ++i) {
      if (const std::optional<Error>& error = results[i].error) {
        RefuseLine(line_numbers_[i], error->code(), error->what());
      } else {
        ++(results[i].created ? totals_.created : totals_.existing);
      }
    }
    batch_.clear();
    line_numbers_.clear();
    batch_offsets_ = 0;
  }

  void RefuseLine(uint64_t number, ErrorCode code, std::string_view cause) {
    Refuse(code, fmt::format("{}: line {}: {}", name_, number, cause));
  }

  void Refuse(ErrorCode code, std::string_view message) {
    ++(code == ErrorCode::kExhausted ? totals_.exhausted : totals_.invalid);
    if (totals_.refused() > kMaxComplaints + 1) return;
    progress_.Erase();
    PrintToStderr(totals_.refused() <= kMaxComplaints ? message : "further lines are only counted");
  }

  Daemon& daemon_;
  Progress progress_;
  Totals totals_;
  std::string name_;  // Of the file being read.
  std::vector<text::Request> batch_;
  std::vector<uint64_t> line_numbers_;  // One for each of `batch_`.
  int64_t batch_offsets_ = 0;
};

uint64_t Evictions(const Stats& stats) { return stats.shapes.evictions + stats.tads.evictions; }

void PrintSummary(const Totals& totals, uint64_t evicted) {
  Print("Imported {}: {} new, {} already in the pool.\n", Counted(totals.imported(), "key", "keys"),
        Grouped(totals.created), Grouped(totals.existing));
  if (totals.invalid > 0) Print("Skipped as bad input: {}.\n", Grouped(totals.invalid));
  if (totals.exhausted > 0) Print("Skipped for lack of room: {}.\n", Grouped(totals.exhausted));
  if (evicted > 0) {
    Print("Meanwhile the pool evicted {}, so some keys may be gone again: see --memory-limit.\n",
          Counted(evicted, "entry", "entries"));
  }
}

}  // namespace

ExitCode Import(const CommonOptions& common, const std::vector<std::string>& paths) {
  Daemon daemon(common.endpoint);
  const DaemonStats before = daemon.Stats();
  Importer importer(daemon);
  for (const std::string& path : paths) importer.Import(path);
  const Totals& totals = importer.totals();
  const uint64_t evicted = Evictions(daemon.RequireNoRestartSince(before)) - Evictions(before);
  if (common.json) {
    PrintJson({{"imported", totals.imported()},
               {"created", totals.created},
               {"existing", totals.existing},
               {"invalid", totals.invalid},
               {"exhausted", totals.exhausted},
               {"evicted", evicted}});
  } else {
    PrintSummary(totals, evicted);
  }
  if (totals.invalid > 0) return ExitCode::kBadInput;
  return totals.exhausted > 0 ? ExitCode::kPoolFull : ExitCode::kOk;
}

}  // namespace shapecache::cli
