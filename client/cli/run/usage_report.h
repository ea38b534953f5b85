#pragma once

#include "client/cli/rpc/daemon.h"

namespace shapecache::cli {

// Whether `run` used the host's pool, or started a temporary one for its command.
enum class PoolOwner { kHost, kCommand };

// Prints the report of `run` on standard error: how many requests workers made between two readings
// of the statistics, and how much memory the pool used for them.
void ReportUsage(const DaemonStats& before, const DaemonStats& after, PoolOwner owner);

}  // namespace shapecache::cli
