#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <map>
#include <string>

#include "core/os/mutex.h"

namespace shapecache::server {

// Says who may have made a call on grpc.sock, for the log.
//
// gRPC does not tell which connection a call came by, but only whether its peer is the daemon's
// own user or root. So this class names the peers of all open connections of that kind. Usually
// there is just one.
//
// Thread-safe.
class LocalCallers {
 public:
  void Add(int connection, bool owner_or_root);
  // Returns a text such as "pid 4242 (uid 0)".
  [[nodiscard]] std::string Describe(bool owner_or_root) const;

 private:
  struct Caller {
    uint64_t cookie = 0;
    ucred credentials{};
    bool owner_or_root = false;
  };

  mutable internal::Mutex mutex_;
  std::map<int, Caller> callers_ SC_GUARDED_BY(mutex_);  // By descriptor, open or not.
};

}  // namespace shapecache::server
