#include "server/log.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include "core/text/printable.h"

namespace shapecache::server {

void StartLogging() {
  // The first file that the daemon opens would otherwise take a closed stream's place, and the log.
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDWR | O_CLOEXEC);
  }
  spdlog::set_default_logger(spdlog::stderr_color_mt("shapecached"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %^%l%$ %v", spdlog::pattern_time_type::utc);
}

void SetLogLevel(const std::string& level) { spdlog::set_level(spdlog::level::from_str(level)); }

void Log(Severity severity, std::string_view message) {
  constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                  spdlog::level::err};
  spdlog::log(kLevels.at(static_cast<size_t>(severity)), text::Printable(message));
}

}  // namespace shapecache::server
