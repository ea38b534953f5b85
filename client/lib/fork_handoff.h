#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <utility>

#include "client/lib/channel.h"
#include "client/lib/checked_fd.h"
#include "client/lib/client_lease.h"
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
  ForkHandoff(UniqueFd fork_socket, UniqueFd lifeline, TrieReader& reader,
              ClientLease& lease) noexcept
      : fork_socket_(std::move(fork_socket)),
        lifeline_(std::move(lifeline)),
        reader_(reader),
        lease_(lease) {}

  // It may wait for the daemon to make room on the fork socket, up to `until`.
  void BeforeFork(Clock::time_point until) noexcept;
  void AfterForkInParent() noexcept;
  // Returns the child's connection, which is lost already if it has none.
  Channel AfterForkInChild(const std::string& client_name) noexcept;

  // Call before asking a daemon for a new attachment. All its lifelines are one pipe, so a new one
  // at the number of one that the program has closed would pass for that one.
  void ForgetLifelineIfClosed() noexcept { std::ignore = lifeline_.Get(); }

  // Whether the daemon is known to have frozen this pool. If so, this keeps no descriptor.
  [[nodiscard]] bool PoolIsFrozen() noexcept;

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
  void CloseDescriptors() noexcept;

  CheckedFd fork_socket_;
  CheckedFd lifeline_;  // A pipe that hangs up when the pool is frozen, and only then.
  bool pool_is_frozen_ = false;
  TrieReader& reader_;
  ClientLease& lease_;
  State state_ = State::kNotForking;
  Child child_;
};

}  // namespace shapecache::internal
