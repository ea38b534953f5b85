#include "client/cli/io/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <string>
#include <utility>

#include "client/cli/io/output.h"

namespace shapecache::cli {
namespace {

constexpr std::chrono::milliseconds kPeriod{100};
constexpr const char* kEraseLine = "\r\x1b[K";

}  // namespace

Progress::Progress()
    : terminal_(IsTerminal(STDERR_FILENO)),
      next_draw_(std::chrono::steady_clock::now() + kPeriod) {}

void Progress::Show(std::string_view status) {
  const auto now = std::chrono::steady_clock::now();
  if (!terminal_ || now < next_draw_) return;
  next_draw_ = now + kPeriod;
  // A line that wrapped could not be erased.
  winsize window{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0) {
    status = status.substr(0, window.ws_col - 1);
  }
  std::fputs(fmt::format("{}{}", kEraseLine, status).c_str(), stderr);
  visible_ = true;
}

void Progress::Erase() {
  if (std::exchange(visible_, false)) std::fputs(kEraseLine, stderr);
}

}  // namespace shapecache::cli
