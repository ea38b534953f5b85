#pragma once

#include <cstdio>
#include <string>

#include "client/lib/write_signals_guard.h"
#include "core/shape/refuse.h"

namespace shapecache::internal {

// Writes one line to standard error. Control characters, as a path may have, are escaped.
inline void Warn(const std::string& message) {
  std::string line = "shapecache: ";
  for (const char byte : message) {
    const bool control = static_cast<unsigned char>(byte) < ' ' || byte == '\x7f';
    line += control ? EscapeByte(byte) : std::string(1, byte);
  }
  line += '\n';
  const WriteSignalsGuard guard;
  std::fputs(line.c_str(), stderr);
}

}  // namespace shapecache::internal
