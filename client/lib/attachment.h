#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "client/lib/channel.h"
#include "client/lib/client_lease.h"
#include "client/lib/process_lock.h"
#include "core/arena/trie_reader.h"
#include "core/arena/use_map.h"
#include "core/os/mapping.h"

namespace shapecache::internal {

// Whom a client talks to, and under what name.
struct Address {
  std::string runtime_dir;
  std::string client_name;
};

// What a daemon's welcome comes to.
struct Welcome {
  Address address;
  Channel channel;
  UniqueFd lease_file;
  uint32_t cell_count = 0;
  Mapping arena;
  Mapping uses;
};

// One client's tie to one daemon: its arena, a lease and a connection. It goes through:
//
//   current   serves hits, and misses too unless the connection is lost
//   retired   gives no new hold; keeps the arena and the socket for those that exist
//   released  after its last hold: the socket is closed, and zeros replace the arena
//
// It owns itself until it is released. The addresses stay mapped while any thread's cache refers
// to it, so a lookup in flight finds zeros, and misses.
//
// reader() and uses() are thread-safe. Call all else under the process lock.
class Attachment final : public ForkObserver {
 public:
  static std::shared_ptr<Attachment> Create(Welcome welcome);
  explicit Attachment(Welcome welcome);

  [[nodiscard]] const TrieReader& reader() const noexcept { return reader_; }
  [[nodiscard]] UseMap uses() const noexcept { return uses_; }

  [[nodiscard]] ClientLease& lease() noexcept { return lease_; }
  [[nodiscard]] Channel& channel() noexcept { return channel_; }
  [[nodiscard]] bool connected() const noexcept { return !reader_.retired() && !channel_.lost(); }
  [[nodiscard]] bool released() const noexcept { return self_ == nullptr; }
  [[nodiscard]] size_t arena_size() const noexcept { return arena_.size(); }

  void Retire() noexcept;
  // If retired: releases it once it has no hold, and until then retries what a fork left undone.
  // This can destroy it, unless the caller shares it.
  void Tend() noexcept;

  // Counts this arena as an old one in the lease of `successor`, until it is released.
  void ReportTo(const std::shared_ptr<Attachment>& successor) noexcept;

  void BeforeFork() noexcept override;
  void AfterForkInParent() noexcept override;
  void AfterForkInChild() noexcept override;

 private:
  void OpenForkLock() noexcept;
  bool TryInherit() noexcept;
  void DropInheritance() noexcept;

  Mapping arena_;
  TrieReader reader_;
  Mapping use_memory_;
  const UseMap uses_;

  const Address address_;
  const uint64_t generation_;
  ClientLease lease_;
  Channel channel_;
  std::shared_ptr<Attachment> self_;
  std::weak_ptr<Attachment> reported_to_;

  // Opened ahead of the fork that will lock it, when descriptors or rights may be lacking.
  UniqueFd fork_lock_;
  bool fork_locked_ = false;
  // Set in a child until the daemon has its lease: the lock, if the parent had one, and the
  // parent's socket. Together they keep the daemon from freeing anything.
  UniqueFd inherited_lock_;
  UniqueFd inherited_socket_;
};

}  // namespace shapecache::internal
