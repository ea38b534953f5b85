#pragma once

#include "client/cli/rpc/daemon.h"

namespace shapecache::cli {

enum class PoolOwner { kHost, kCommand };

// Tells on standard error what workers asked of a pool between two readings, and what it took.
void ReportUsage(const DaemonStats& before, const DaemonStats& after, PoolOwner owner);

}  // namespace shapecache::cli
