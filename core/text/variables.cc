#include "core/text/variables.h"

#include <unistd.h>

#include <algorithm>
#include <string_view>

#include "core/text/suggestion.h"

namespace shapecache::text {

std::vector<UnknownVariable> UnknownVariables(std::vector<std::string> known) {
  known.insert(known.end(),
               {"SHAPECACHE_ASYNC_MISSES", "SHAPECACHE_CLIENT_NAME", "SHAPECACHE_ND4J_KEEP_PACKS",
                "SHAPECACHE_NO_DAEMON", "SHAPECACHE_PRIVATE_LIMIT", "SHAPECACHE_RUNTIME_DIR",
                "SHAPECACHE_TRACE", "SHAPECACHE_TRACK_HANDLES"});
  std::vector<UnknownVariable> unknown;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view assignment = *entry;
    const std::string name(assignment.substr(0, assignment.find('=')));
    if (!name.starts_with("SHAPECACHE_") || std::ranges::count(known, name) > 0) continue;
    unknown.push_back({name, Suggestion(name, known)});
  }
  return unknown;
}

}  // namespace shapecache::text
