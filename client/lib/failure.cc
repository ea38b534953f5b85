#include "client/lib/failure.h"

#include <string>

#include "client/lib/client_lease.h"
#include "core/shape/refuse.h"

namespace shapecache::internal {
namespace {

Failure NoCell(const std::string& message) {
  return {Fallback::kHandles, {ErrorCode::kExhausted, message}};
}

Failure ShortLease(uint32_t room, const char* holds) {
  return NoCell(Concat("a limit on file size has left this client room for only ", room, " ", holds,
                       ": raise `ulimit -f`, here or for the daemon"));
}

}  // namespace

Failure OutOfHandles(const ClientLease& lease) {
  if (lease.is_short()) return ShortLease(lease.max_handles(), "handles");
  return NoCell(Concat("this client has reached the daemon's cap of ", lease.max_handles(),
                       " handles: release some, or raise --max-handles"));
}

Failure OutOfPins(const ClientLease& lease) {
  if (lease.is_short()) return ShortLease(lease.max_pins(), "shared pins");
  return NoCell(Concat("this client has no room for more shared pins, of which the daemon allows ",
                       lease.max_pins(), ": use handles for keys that come and go"));
}

}  // namespace shapecache::internal
