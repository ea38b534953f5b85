#pragma once

#include <memory>
#include <string>
#include <vector>

#include "client/lib/async_sender.h"
#include "client/lib/channel.h"
#include "client/lib/client_lease.h"
#include "client/lib/fork_handoff.h"
#include "client/lib/pool_mapping.h"
#include "client/lib/process_lock.h"
#include "core/arena/trie_reader.h"
#include "core/arena/use_map.h"
#include "core/wire/handshake.h"

namespace shapecache::internal {

// A client's link to one daemon's pool: the mapping of the pool, one lease on it, and the
// connection over which they were received. The lease is a memory file in which the client lists
// the records that it holds, so that the daemon does not free them. ProcessState owns each
// attachment.
class Attachment {
 public:
  // An attachment passes through these states in order, and may skip kDisconnected.
  enum class State {
    kConnected,     // It serves hits and misses.
    kDisconnected,  // The daemon has died, or the program has closed the socket. It serves hits.
    kRetired,       // It serves no lookups, but keeps the records of its live handles mapped.
    kReleased,      // Its last handle is gone, and so are its lease and its sockets.
  };

  // The limits and descriptors that the daemon sends in reply to a hello, and the connection over
  // which they arrived.
  struct Parts {
    Welcome welcome;
    std::shared_ptr<PoolMapping> pool;
    UniqueFd lease_file;
    UniqueFd fork_socket;
    UniqueFd lifeline;
    Channel channel;
  };

  Attachment(Parts parts, std::string client_name) SC_REQUIRES(process_mutex);

  [[nodiscard]] const TrieReader& reader() const noexcept { return reader_; }
  [[nodiscard]] UseMap uses() const noexcept { return uses_; }

  [[nodiscard]] State state() const noexcept SC_REQUIRES(process_mutex);
  [[nodiscard]] bool connected() const noexcept SC_REQUIRES(process_mutex) {
    return state() == State::kConnected;
  }
  [[nodiscard]] bool released() const noexcept SC_REQUIRES(process_mutex) {
    return state() == State::kReleased;
  }

  [[nodiscard]] const std::shared_ptr<PoolMapping>& pool() const noexcept { return pool_; }
  [[nodiscard]] ClientLease& lease() noexcept SC_REQUIRES(process_mutex) { return lease_; }
  [[nodiscard]] Channel& channel() noexcept SC_REQUIRES(process_mutex) { return channel_; }
  // Returns null until the daemon has given this process a miss queue.
  [[nodiscard]] AsyncSender* async_sender() noexcept SC_REQUIRES(process_mutex) {
    return async_sender_.get();
  }
  [[nodiscard]] bool may_ask_for_miss_queue() const noexcept SC_REQUIRES(process_mutex) {
    return terms_.Has(Feature::kMissQueue) && !async_sender_ &&
           Clock::now() >= next_miss_queue_request_;
  }
  // Maps the miss queue that came with the daemon's reply to a kMissQueue request. If the reply has
  // no usable queue, misses go on waiting for the daemon, and the client may ask again after a
  // pause.
  void OpenMissQueue() SC_REQUIRES(process_mutex);
  // Returns a counter that keeps changing while the daemon fills an offset table (see ArenaHeader).
  // It is always 0 if the daemon does not report progress.
  [[nodiscard]] uint64_t fill_progress() const noexcept;

  // Makes all further lookups miss. Call ProcessState::ReleaseUnusedAttachments afterwards.
  void Retire() noexcept SC_REQUIRES(process_mutex) { reader_.Retire(); }

  // Only ProcessState and ShrinkOldPools call the functions below.

  // Frees what a retired attachment no longer needs. It shuts down its sending side, after which
  // the daemon no longer counts it against --max-clients. It closes its sockets once the pool is
  // frozen, and releases everything else once its last handle is gone.
  void WindDownIfRetired() noexcept SC_REQUIRES(process_mutex);
  // Ends the lease and closes the sockets. Call it only when no handle points into the daemon's
  // memory any more.
  void EndLease() noexcept SC_REQUIRES(process_mutex);
  void BeforeFork(Clock::time_point until) noexcept SC_REQUIRES(process_mutex) {
    if (!lease_.ended()) fork_handoff_.BeforeFork(until);
  }
  void AfterForkInParent() noexcept SC_REQUIRES(process_mutex) {
    if (!lease_.ended()) fork_handoff_.AfterForkInParent();
  }
  void AfterForkInChild() noexcept SC_REQUIRES(process_mutex);

 private:
  const std::shared_ptr<PoolMapping> pool_;
  TrieReader reader_;
  const UseMap uses_;

  const Terms terms_;
  const std::string client_name_;
  ClientLease lease_ SC_GUARDED_BY(process_mutex);
  Channel channel_ SC_GUARDED_BY(process_mutex);
  std::unique_ptr<AsyncSender> async_sender_ SC_GUARDED_BY(process_mutex);
  Clock::time_point next_miss_queue_request_ SC_GUARDED_BY(process_mutex);
  ForkHandoff fork_handoff_ SC_GUARDED_BY(process_mutex);
  bool released_ SC_GUARDED_BY(process_mutex) = false;
};

using Attachments = std::vector<std::shared_ptr<Attachment>>;

}  // namespace shapecache::internal
