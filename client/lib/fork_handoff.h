#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "client/lib/channel.h"
#include "client/lib/checked_fd.h"
#include "client/lib/client_lease.h"
#include "client/lib/pool_mapping.h"
#include "core/arena/trie_reader.h"
#include "core/os/mapping.h"

namespace shapecache::internal {

// Keeps one attachment's holds valid in a forked child.
//
// The child cannot do that alone, since the parent may release a record before the child has run at
// all. So the parent makes the child's lease and connection before it forks. It sends them over the
// fork socket, which the daemon gives to each client for this purpose. That needs neither the
// daemon's path nor a reply. hazard.h explains why it is safe.
//
// Its owner guards it with the process lock, which is held from BeforeFork until after the fork.
class ForkHandoff {
 public:
  ForkHandoff(UniqueFd fork_socket, PoolMapping& pool, TrieReader& reader,
              ClientLease& lease) noexcept
      : fork_socket_(std::move(fork_socket)), pool_(pool), reader_(reader), lease_(lease) {}

  // Protects the holds for the child, in one of the ways that State lists. If the fork socket is
  // full, it waits for the daemon to read it, but not past `until`.
  void BeforeFork(Clock::time_point until) noexcept SC_REQUIRES(process_mutex);
  void AfterForkInParent() noexcept;
  // Returns the child's connection to the daemon. It is lost() from the start if the parent could
  // not make one.
  Channel AfterForkInChild(const std::string& client_name) noexcept;

  // Call this once the pool is frozen, since a child then needs no lease.
  void CloseForkSocket() noexcept { fork_socket_ = {}; }
  // Closes the fork socket and drops any lease made for a child. Call it once this attachment's
  // lease has ended.
  void Close() noexcept;

 private:
  // What protects the holds of the child that is being forked.
  enum class State {
    kNotForking,
    // The child has its own lease, in `child_`, which has been sent to the daemon.
    kOwnLease,
    // No protection is needed: the daemon has ended or has replaced the pool, so the arena is
    // frozen and nothing in it will be freed.
    kPoolFrozen,
    // The child keeps a lease mapped that has copies of the holds, which nobody ever clears (see
    // hazard::KeepForChild). This is the last resort, and needs no new resource. The attachment is
    // then retired in both processes, and they attach again. This state lasts beyond the fork,
    // because the same copies also protect every later child.
    kKeptLease,
  };

  struct Child {
    Mapping lease;
    uint32_t capacity = 0;
    CheckedFd socket;
  };

  // Makes the child's lease and connection, and sends them. Returns false if the process cannot
  // make them, or if the fork socket does not take them by `until`.
  bool SendChild(Clock::time_point until) noexcept;

  CheckedFd fork_socket_;
  PoolMapping& pool_;
  TrieReader& reader_;
  ClientLease& lease_;
  State state_ = State::kNotForking;
  Child child_;
};

}  // namespace shapecache::internal
