// The daemon's log: spdlog's default logger, behind a header that is cheap to include.
#pragma once

#include <string>
#include <string_view>

namespace shapecache::server {

enum class Severity { kDebug, kInfo, kWarning, kError };

// Sends the log to standard error.
void StartLogging();

// `level` is one of spdlog's names for a level.
void SetLogLevel(const std::string& level);

// Thread-safe. Writes one line, whatever bytes `message` has.
void Log(Severity severity, std::string_view message);

}  // namespace shapecache::server
