// shapecache_soak: workers check every byte while they daemonise, and while they and the daemon are
// killed and paused.
#include <charconv>
#include <exception>
#include <iostream>
#include <map>
#include <string_view>

#include "tests/fault/probes.h"
#include "tests/fault/soak/report.h"
#include "tests/fault/soak/supervisor.h"

namespace {

using Flags = std::map<std::string_view, uint32_t>;

constexpr uint32_t kFewestSeconds = 10;

bool Parse(int argc, char** argv, Flags& flags) {
  for (int i = 1; i < argc; i += 2) {
    if (i + 1 == argc || !flags.contains(argv[i])) return false;
    const std::string_view text = argv[i + 1];
    const auto [end, error] = std::from_chars(text.begin(), text.end(), flags[argv[i]]);
    if (error != std::errc() || end != text.end()) return false;
  }
  return flags["--seconds"] >= kFewestSeconds;
}

}  // namespace

int main(int argc, char** argv) try {
  namespace test = shapecache::test;
  Flags flags = {{"--seconds", 600}, {"--seed", 1}};
  if (!Parse(argc, argv, flags)) {
    std::cerr << "usage: shapecache_soak [--seconds N (10 or more; 600)] [--seed N (1)]\n";
    return 2;
  }
  std::cout << "soaking for " << flags["--seconds"] << " s with seed " << flags["--seed"] << '\n';
  const test::Shared<test::Scoreboard> board;
  const test::Findings findings =
      test::Supervise(std::chrono::seconds(flags["--seconds"]), flags["--seed"], *board);
  return test::Judge(findings, *board, std::cout) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "shapecache_soak: " << error.what() << '\n';
  return 1;
}
