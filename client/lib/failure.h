#pragma once

#include "core/arena/lease_layout.h"
#include "shapecache/error.h"

namespace shapecache::internal {

// Says why a request got no answer from the pool. It is returned and not thrown, because a client
// without a daemon has one on every miss.
struct Failure {
  Fallback reason;
  Error error;
};

class ClientLease;

// These describe a lease that has no cell left for a handle or a pin, with the remedy.
Failure OutOfHandles(const ClientLease& lease);
Failure OutOfPins(const ClientLease& lease);

}  // namespace shapecache::internal
