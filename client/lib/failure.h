#pragma once

#include "core/arena/lease_layout.h"
#include "shapecache/error.h"

namespace shapecache::internal {

// Why the daemon gave no answer. A value, since a client without a daemon meets it on every miss.
struct Failure {
  Fallback reason;
  Error error;
};

class ClientLease;

Failure OutOfHandles(const ClientLease& lease);
Failure OutOfPins(const ClientLease& lease);

}  // namespace shapecache::internal
