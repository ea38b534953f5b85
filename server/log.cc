#include "server/log.h"

#include <array>

#include <nlohmann/json.hpp>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include "core/os/standard_streams.h"
#include "core/text/printable.h"

namespace shapecache::server {
namespace {

constexpr std::chrono::seconds kBetweenWarnings{10};

constinit bool as_json = false;

}  // namespace

void StartLogging() {
  static const internal::StandardStreamsGuard guard;
  spdlog::set_default_logger(spdlog::stderr_color_mt("shapecached"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %^%l%$ %v", spdlog::pattern_time_type::utc);
}

void SetLogLevel(const std::string& level) { spdlog::set_level(spdlog::level::from_str(level)); }

void LogAsJson() {
  as_json = true;
  spdlog::set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})",
                      spdlog::pattern_time_type::utc);
}

void Log(Severity severity, std::string_view message) {
  constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                  spdlog::level::err};
  const spdlog::level::level_enum level = kLevels.at(static_cast<size_t>(severity));
  if (!spdlog::should_log(level)) return;
  const std::string line = text::Printable(message);
  spdlog::log(level, as_json ? nlohmann::json(line).dump() : line);
}

void TroubleLog::Warn(std::string_view message) {
  const auto now = std::chrono::steady_clock::now();
  auto due = next_warning_.load();
  if (now < due || !next_warning_.compare_exchange_strong(due, now + kBetweenWarnings)) {
    ++left_out_;
    return Log(Severity::kDebug, message);
  }
  std::string line(message);
  if (const uint64_t count = left_out_.exchange(0); count > 0) {
    line += " (and " + std::to_string(count) + " more since the last such warning)";
  }
  Log(Severity::kWarning, line);
}

}  // namespace shapecache::server
