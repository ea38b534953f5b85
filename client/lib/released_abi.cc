#include "client/lib/released_abi.h"

#include <cstring>

namespace shapecache::released {

// The caller has padding where `async_misses` is.
Client Connect(const ClientOptions& options) {
  return Client::Connect({.name = options.name,
                          .runtime_dir = options.runtime_dir,
                          .deadline = options.deadline,
                          .strict = options.strict});
}

LocalStats LocalStatsOf(const Client& client) {
  const shapecache::LocalStats current = client.LocalStats();
  LocalStats shorter{};
  std::memcpy(&shorter, &current, sizeof shorter);
  return shorter;
}

}  // namespace shapecache::released
