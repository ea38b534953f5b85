#include "tests/fault/probes.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <iterator>
#include <system_error>

namespace shapecache::test {
namespace {

std::string ProcPath(pid_t pid, const char* name) {
  return "/proc/" + std::to_string(pid) + "/" + name;
}

// 0 if the process has ended.
int64_t StatusNumber(pid_t pid, const std::string& field) {
  const std::string status = ReadFile(ProcPath(pid, "status"));
  const size_t at = status.find(field);
  return at == std::string::npos ? 0 : std::stoll(status.substr(at + field.size()));
}

int64_t StatusBytes(pid_t pid, const std::string& field) { return StatusNumber(pid, field) * 1024; }

}  // namespace

int64_t ResidentBytes(pid_t pid) {
  return StatusBytes(pid, "RssAnon:") + StatusBytes(pid, "RssShmem:");
}

int64_t PeakResidentBytes(pid_t pid) { return StatusBytes(pid, "VmHWM:"); }

int64_t TimesAsleep(pid_t pid) { return StatusNumber(pid, "\nvoluntary_ctxt_switches:"); }

int64_t OpenDescriptors(pid_t pid) {
  return std::distance(std::filesystem::directory_iterator(ProcPath(pid, "fd")), {});
}

int64_t MappedArenas(pid_t pid) {
  const std::string maps = ReadFile(ProcPath(pid, "maps"));
  int64_t count = 0;
  for (size_t at = 0; (at = maps.find("shapecache-arena", at)) != std::string::npos; ++at) ++count;
  return count;
}

int CloseAllAboveStreams() {
  int highest = 0;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    highest = std::max(highest, std::stoi(entry.path().filename()));
  }
  for (int fd = STDERR_FILENO + 1; fd <= highest; ++fd) close(fd);
  return highest;
}

bool EveryoneElseLetsGo(const Client& observer) {
  return Eventually([&] {
    const Stats stats = observer.Stats();
    return stats.clients == 1 && stats.memory.held_bytes == 0;
  });
}

std::vector<std::string> JsonCliCommand(const TestDaemon& daemon, const std::string& command) {
  return {ProgramPath("shapecache"), command, "--json", "--timeout=60",
          "--runtime-dir=" + daemon.runtime_dir()};
}

// The limit is on a descriptor's number. Three, for the standard streams, leaves no number free.
DescriptorShortage::DescriptorShortage(pid_t pid, int spare) : pid_(pid) {
  prlimit(pid, RLIMIT_NOFILE, nullptr, &before_);
  rlimit lowered{.rlim_cur = 3, .rlim_max = before_.rlim_max};
  for (; spare > 0; ++lowered.rlim_cur) {
    const std::string descriptor = ProcPath(pid, "fd/") + std::to_string(lowered.rlim_cur);
    if (!std::filesystem::is_symlink(descriptor)) --spare;
  }
  if (prlimit(pid, RLIMIT_NOFILE, &lowered, nullptr) != 0) {
    throw std::system_error(errno, std::generic_category(), "prlimit");
  }
}

DescriptorShortage::~DescriptorShortage() { prlimit(pid_, RLIMIT_NOFILE, &before_, nullptr); }

}  // namespace shapecache::test
