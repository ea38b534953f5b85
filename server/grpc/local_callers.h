#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <map>
#include <string>

#include "core/os/mutex.h"

namespace shapecache::server {

// Says who may have made a call on grpc.sock, for the log.
//
// gRPC does not tell which connection a call came by, but only whether that is one of the daemon's
// user or root. So this names all such connections that are open, of which there is mostly one.
//
// Thread-safe.
class LocalCallers {
 public:
  void Add(int connection, bool owner_or_root);
  // Such as "pid 4242 (uid 0)".
  [[nodiscard]] std::string Describe(bool owner_or_root) const;

 private:
  struct Caller {
    uint64_t cookie = 0;
    ucred credentials{};
    bool owner_or_root = false;
  };

  mutable internal::Mutex mutex_;
  std::map<int, Caller> callers_ SC_GUARDED_BY(mutex_);  // By descriptor, which may be closed.
};

}  // namespace shapecache::server
