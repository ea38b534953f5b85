#include "server/log.h"

#include <array>

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include "core/os/standard_streams.h"
#include "core/text/printable.h"

namespace shapecache::server {

void StartLogging() {
  static const internal::StandardStreamsGuard guard;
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
