// doctor: goes the way that a worker of this user would, and reports what it finds.
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/commands/commands.h"
#include "client/cli/doctor/directory.h"
#include "client/cli/io/json.h"
#include "client/cli/io/output.h"
#include "core/os/environment.h"
#include "core/os/runtime_dir.h"
#include "core/os/unique_fd.h"
#include "core/text/byte_size.h"
#include "core/text/join.h"
#include "core/text/printable.h"
#include "core/text/variables.h"
#include "shapecache/client.h"

namespace shapecache::cli {
namespace {

using Findings = std::vector<Finding>;
using enum Finding::Verdict;
using text::FormatByteSize;
using text::Join;

// As for the alert ShapecacheHeldNearLimit.
constexpr double kNearlyAllHeld = 0.7;

void CheckUser(Findings& findings) {
  std::vector<gid_t> ids(std::max(getgroups(0, nullptr), 0));
  ids.resize(std::max(getgroups(static_cast<int>(ids.size()), ids.data()), 0));
  std::vector<std::string> groups = {DescribeGroup(getegid())};
  for (const gid_t id : ids) {
    if (id != getegid()) groups.push_back(DescribeGroup(id));
  }
  findings.push_back({kOk, "user", DescribeUser(geteuid()) + ", in groups " + Join(groups, ", ")});
}

void CheckVariables(Findings& findings) {
  if (internal::DaemonDeclined()) {
    findings.push_back({kFault, "variables",
                        "SHAPECACHE_NO_DAEMON is set, so workers look for no daemon", "unset it"});
  }
  // Those that resemble none of the library's may be the daemon's.
  for (const auto& [name, suggestion] : text::UnknownVariables({})) {
    if (!suggestion.empty()) {
      findings.push_back({kNote, "variables", fmt::format("{} is ignored{}", name, suggestion)});
    }
  }
}

void CheckLimits(Findings& findings) {
  const auto limit = [](int resource, std::string (*format)(uint64_t)) {
    rlimit found{.rlim_cur = RLIM_INFINITY};
    getrlimit(resource, &found);
    return found.rlim_cur == RLIM_INFINITY ? "unlimited" : format(found.rlim_cur);
  };
  findings.push_back(
      {kOk, "limits",
       fmt::format("open files {}, address space {}, file size {}", limit(RLIMIT_NOFILE, Grouped),
                   limit(RLIMIT_AS, FormatByteSize), limit(RLIMIT_FSIZE, FormatByteSize))});
  // With the default caps, a lease takes 2.6 MiB.
  if (rlimit size{}; getrlimit(RLIMIT_FSIZE, &size) == 0 && size.rlim_cur < (uint64_t{3} << 20)) {
    findings.back().verdict = kNote;
    findings.back().text += ", so forked children have room for fewer shared handles";
    findings.back().remedy = "raise `ulimit -f` to 3 MiB";
  }
}

// Returns the directory whose daemon a worker would use, if that daemon runs.
std::optional<std::string> CheckDirectories(const std::string& chosen, Findings& findings) {
  const std::vector<std::string> candidates = internal::RuntimeDirCandidates(chosen);
  const char* source = "SHAPECACHE_RUNTIME_DIR is not set";
  if (!internal::Environment("SHAPECACHE_RUNTIME_DIR").empty()) {
    source = "from SHAPECACHE_RUNTIME_DIR";
  }
  if (!chosen.empty()) source = "from --runtime-dir";
  findings.push_back(
      {kOk, "search", fmt::format("a worker tries {} ({})", Join(candidates, ", then "), source)});

  const size_t first = findings.size();
  for (const std::string& directory : candidates) {
    const auto [finding, connects] = ExamineDirectory(directory);
    if (connects) {
      for (Finding& passed_over : std::span(findings).subspan(first)) {
        passed_over = {kNote, passed_over.topic, passed_over.text};
      }
    }
    findings.push_back(finding);
    if (connects) return finding.verdict == kOk ? std::optional(directory) : std::nullopt;
  }
  for (const std::string& other : DirectoriesWithDaemons()) {
    if (std::ranges::count(candidates, other) > 0) continue;
    findings.push_back({kNote, "search", "a daemon listens in another directory, " + other,
                        "to use it, set SHAPECACHE_RUNTIME_DIR=" + other});
  }
  return std::nullopt;
}

// Whether this process can open as many files as an attachment takes.
bool HasDescriptorsToAttach() {
  std::array<internal::UniqueFd, 6> files;  // A socket, and those that the daemon sends.
  for (internal::UniqueFd& file : files) file = internal::UniqueFd(open("/", O_PATH | O_CLOEXEC));
  return static_cast<bool>(files.back());
}

std::string RemedyFor(const Error& error) {
  const ErrorCode code = error.code();
  if (code == ErrorCode::kIncompatible) {
    return "upgrade daemons first, since they serve older libraries";
  }
  if (code == ErrorCode::kExhausted) return "raise the limit that this names";
  return "read the daemon's log; if it hangs, restart it, and its workers keep their handles";
}

// Returns whether the library can attach.
bool CheckAttachment(const Endpoint& endpoint, Findings& findings) try {
  // The library's own warnings are of its variables.
  SetWarningHandler(
      [](const char* message, void* all) {
        static_cast<Findings*>(all)->push_back({kNote, "variables", message});
      },
      &findings);
  Client::Connect({.name = "doctor",
                   .runtime_dir = endpoint.runtime_dir,
                   .deadline = endpoint.timeout,
                   .strict = true});
  findings.push_back(
      {kOk, "library", "libshapecache " SHAPECACHE_VERSION " attaches, and maps the pool"});
  return true;
} catch (const Error& error) {
  const bool lacks_descriptors =
      error.code() == ErrorCode::kUnavailable && !HasDescriptorsToAttach();
  findings.push_back(
      {kFault, "library",
       std::string("libshapecache " SHAPECACHE_VERSION " cannot attach: ") + error.what(),
       lacks_descriptors ? "raise `ulimit -n`" : RemedyFor(error)});
  return false;
}

void CheckPool(const Endpoint& endpoint, Findings& findings) try {
  const DaemonStats stats = Daemon(endpoint).Stats();
  const MemoryStats& memory = stats.memory;
  findings.push_back({kOk, "daemon", "shapecached " + stats.version + " answers gRPC"});
  findings.push_back(
      {kOk, "pool",
       fmt::format("{} of {} in use, {} held", FormatByteSize(memory.used_bytes),
                   FormatByteSize(memory.limit_bytes), FormatByteSize(memory.held_bytes))});
  if (static_cast<double>(memory.held_bytes) >
      kNearlyAllHeld * static_cast<double>(memory.limit_bytes)) {
    findings.back().verdict = kFault;
    findings.back().text += ", so new keys may get private copies";
    findings.back().remedy =
        "see who holds it with `shapecache clients`, or enlarge it with `shapecache resize`";
  }
  if (const uint64_t copies = stats.fallbacks.total(); copies > 0) {
    findings.push_back({kNote, "pool",
                        "workers have made " + Counted(copies, "private copy", "private copies"),
                        "`shapecache stats` gives the reasons"});
  }
} catch (const Error& error) {
  findings.push_back({kFault, "daemon", error.what(), RemedyFor(error)});
}

std::string_view NameOf(Finding::Verdict verdict) {
  return std::array{"ok", "note", "fault"}.at(static_cast<size_t>(verdict));
}

Json ToJson(const Findings& findings, size_t faults) {
  Json list = Json::array();
  for (const auto& [verdict, topic, text, remedy] : findings) {
    list.push_back({{"verdict", NameOf(verdict)}, {"topic", topic}, {"text", text}});
    if (!remedy.empty()) list.back()["remedy"] = remedy;
  }
  return {{"faults", faults}, {"findings", list}};
}

void PrintText(const Findings& findings, size_t faults) {
  for (const Finding& finding : findings) {
    Print("{:<6} {:<10} {}\n", NameOf(finding.verdict), finding.topic,
          text::Printable(finding.text));
    if (!finding.remedy.empty()) {
      Print("{:<6} {:<10} {}\n", "", "remedy:", text::Printable(finding.remedy));
    }
  }
  Print("\n{}\n", faults == 0 ? "A worker that runs like this shares the pool."
                              : "Found " + Counted(faults, "fault", "faults") + ".");
}

}  // namespace

ExitCode Doctor(const CommonOptions& common) {
  Findings findings;
  CheckUser(findings);
  CheckVariables(findings);
  CheckLimits(findings);
  Endpoint endpoint = common.endpoint;
  if (const std::optional<std::string> directory =
          CheckDirectories(endpoint.runtime_dir, findings)) {
    endpoint.runtime_dir = *directory;
    if (internal::DaemonDeclined() || CheckAttachment(endpoint, findings)) {
      CheckPool(endpoint, findings);
    }
  }
  const size_t faults = std::ranges::count(findings, kFault, &Finding::verdict);
  common.json ? PrintJson(ToJson(findings, faults)) : PrintText(findings, faults);
  return faults == 0 ? ExitCode::kOk : ExitCode::kNo;
}

}  // namespace shapecache::cli
