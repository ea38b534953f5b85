#include "server/grpc/local_callers.h"

#include <set>

#include "core/os/unix_socket.h"
#include "core/shape/refuse.h"
#include "core/text/join.h"
#include "server/grpc/acceptor.h"

namespace shapecache::server {

void LocalCallers::Add(int connection, bool owner_or_root) {
  const internal::MutexLock lock(mutex_);
  callers_[connection] = {CookieOf(connection), internal::CredentialsOfPeer(connection),
                          owner_or_root};
}

std::string LocalCallers::Describe(bool owner_or_root) const {
  std::set<std::string> names;
  const internal::MutexLock lock(mutex_);
  for (const auto& [fd, caller] : callers_) {
    if (caller.owner_or_root != owner_or_root || CookieOf(fd) != caller.cookie) continue;
    names.insert(
        internal::Concat("pid ", caller.credentials.pid, " (uid ", caller.credentials.uid, ")"));
  }
  return names.empty() ? "a caller that has hung up" : text::Join(names, " or ");
}

}  // namespace shapecache::server
