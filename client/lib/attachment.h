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

// One lease on one daemon's pool, with the connection that it came by. ProcessState owns it.
class Attachment {
 public:
  // It passes through these in order, and may skip the second.
  enum class State {
    kConnected,     // It serves hits and misses.
    kDisconnected,  // The daemon has died, or the program has closed the socket. It serves hits.
    kRetired,       // It gives no new hold, and keeps the pool, or a part, for those that exist.
    kReleased,      // Its last hold is gone, and so are its lease and its sockets.
  };

  // What a daemon sends in reply to a hello, and the connection that it came by.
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
  // Null until the daemon has given this process a miss queue.
  [[nodiscard]] AsyncSender* async_sender() noexcept SC_REQUIRES(process_mutex) {
    return async_sender_.get();
  }
  [[nodiscard]] bool may_ask_for_miss_queue() const noexcept SC_REQUIRES(process_mutex) {
    return terms_.Has(Feature::kMissQueue) && !async_sender_ &&
           Clock::now() >= next_miss_queue_question_;
  }
  // Takes the daemon's answer to that question. Where it brings no usable queue, misses wait, and
  // the question may be asked again after a pause.
  void OpenMissQueue() SC_REQUIRES(process_mutex);
  // See ArenaHeader. It never changes if the daemon does not report progress.
  [[nodiscard]] uint64_t fill_progress() const noexcept;

  // Call ProcessState::ReleaseUnusedAttachments afterwards.
  void Retire() noexcept SC_REQUIRES(process_mutex) { reader_.Retire(); }

  // These are for ProcessState.

  // Gives up its place under the daemon's cap on clients, its descriptors once the pool is frozen,
  // and all else once it has no hold left.
  void WindDownIfRetired() noexcept SC_REQUIRES(process_mutex);
  // For when its handles no longer point into the daemon's memory.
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
  Clock::time_point next_miss_queue_question_ SC_GUARDED_BY(process_mutex);
  ForkHandoff fork_handoff_ SC_GUARDED_BY(process_mutex);
  bool released_ SC_GUARDED_BY(process_mutex) = false;
};

using Attachments = std::vector<std::shared_ptr<Attachment>>;

}  // namespace shapecache::internal
