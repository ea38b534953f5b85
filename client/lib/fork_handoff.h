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
// The child cannot do that alone, since the parent may let go before the child has run at all. So
// the parent makes the child's lease and connection before it forks, and sends them over the fork
// socket. That needs no path and no reply. hazard.h has the argument.
//
// Its owner guards it with the process lock, which is held from BeforeFork until after the fork.
class ForkHandoff {
 public:
  ForkHandoff(UniqueFd fork_socket, PoolMapping& pool, TrieReader& reader,
              ClientLease& lease) noexcept
      : fork_socket_(std::move(fork_socket)), pool_(pool), reader_(reader), lease_(lease) {}

  // It may wait for the daemon to make room on the fork socket, up to `until`.
  void BeforeFork(Clock::time_point until) noexcept SC_REQUIRES(process_mutex);
  void AfterForkInParent() noexcept;
  // Returns the child's connection, which is lost already if it has none.
  Channel AfterForkInChild(const std::string& client_name) noexcept;

  // For when the pool is frozen.
  void CloseForkSocket() noexcept { fork_socket_ = {}; }
  // For an attachment whose lease has ended.
  void Close() noexcept;

 private:
  // What protects the holds of the child that is being forked.
  enum class State {
    kNotForking,
    // The daemon has been sent `child_`.
    kOwnLease,
    // Nothing has to: the daemon has ended or has replaced the pool, so the arena is frozen.
    kPoolFrozen,
    // A lease that the child keeps mapped, and whose copies of the holds nobody clears. This is the
    // last resort, and needs no resource. Both processes are then retired, and attach anew. The
    // state outlasts the fork, since those copies also serve every later child.
    kKeptLease,
  };

  struct Child {
    Mapping lease;
    uint32_t capacity = 0;
    CheckedFd socket;
  };

  // Returns false if the process lacks something that this takes, or the daemon accepts no more.
  bool SendChild(Clock::time_point until) noexcept;

  CheckedFd fork_socket_;
  PoolMapping& pool_;
  TrieReader& reader_;
  ClientLease& lease_;
  State state_ = State::kNotForking;
  Child child_;
};

}  // namespace shapecache::internal
