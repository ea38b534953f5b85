#include "client/lib/attachment.h"

#include <fcntl.h>

#include <array>
#include <exception>
#include <utility>

#include "core/os/runtime_dir.h"

namespace shapecache::internal {

std::shared_ptr<Attachment> Attachment::Create(Welcome welcome) {
  auto attachment = std::make_shared<Attachment>(std::move(welcome));
  ObserveForks(attachment);
  attachment->self_ = attachment;
  return attachment;
}

Attachment::Attachment(Welcome welcome)
    : arena_(std::move(welcome.arena)),
      reader_(ArenaView(arena_.data())),
      use_memory_(std::move(welcome.uses)),
      uses_(use_memory_.data()),
      address_(std::move(welcome.address)),
      generation_(ArenaView(arena_.data()).header().generation),
      lease_(welcome.lease_file.get(), welcome.cell_count, *this),
      channel_(std::move(welcome.channel)) {
  welcome.lease_file = {};
  OpenForkLock();
}

void Attachment::Retire() noexcept {
  reader_.Retire();
  Tend();
}

void Attachment::Tend() noexcept {
  if (!reader_.retired() || released()) return;
  if (!lease_.Drained()) {
    if (inherited_socket_) TryInherit();
    return;
  }
  try {
    arena_.ReplaceWithZeros(Access::kRead);
  } catch (const std::exception&) {
    // The arena then stays until the destructor, which costs only memory.
  }
  if (const std::shared_ptr<Attachment> successor = reported_to_.lock()) {
    successor->lease_.layout().old_arena_bytes.fetch_sub(arena_size(), std::memory_order_relaxed);
  }
  use_memory_ = {};
  channel_.Close();
  DropInheritance();
  fork_lock_ = {};
  const std::shared_ptr<Attachment> last_act = std::move(self_);
}

void Attachment::ReportTo(const std::shared_ptr<Attachment>& successor) noexcept {
  if (released() || reported_to_.lock() == successor) return;
  reported_to_ = successor;
  successor->lease_.layout().old_arena_bytes.fetch_add(arena_size(), std::memory_order_relaxed);
}

// A child cannot protect what it inherits by itself: the parent could let go, and a sweep could
// pass, before it has a lease. So the parent takes a lock that stops sweeps from freeing, and the
// child sends that lock along with its lease. The kernel drops it if the child dies first.

void Attachment::OpenForkLock() noexcept {
  const std::string path = address_.runtime_dir + "/" + kForkLockName;
  fork_lock_ = {};  // Frees a descriptor for the new one.
  fork_lock_ = UniqueFd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

void Attachment::BeforeFork() noexcept {
  fork_locked_ = false;
  // With no daemon nothing is freed. An heir that is not registered yet has no socket either, and
  // passes on what it was given.
  if (released() || HungUp(channel_.socket())) return;
  if (!fork_lock_) OpenForkLock();
  struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
  fork_locked_ = fcntl(fork_lock_.get(), F_OFD_SETLK, &lock) == 0;
  if (fork_locked_) return;
  // The last resort. Retiring makes this lease end with the handles that exist now.
  lease_.layout().holds_everything.store(1);
  reader_.Retire();
}

void Attachment::AfterForkInParent() noexcept {
  if (fork_locked_) OpenForkLock();
  Tend();
}

void Attachment::AfterForkInChild() noexcept {
  if (released()) return;
  reported_to_.reset();
  if (channel_.socket()) inherited_socket_ = channel_.Close();
  channel_ = {};
  if (fork_locked_) inherited_lock_ = std::move(fork_lock_);
  fork_lock_ = {};  // The parent's next fork will lock this one.

  if (!TryInherit()) {
    lease_.MoveTo(-1);
    if (inherited_socket_) reader_.Retire();
  }
  Tend();
}

bool Attachment::TryInherit() noexcept try {
  if (HungUp(inherited_socket_)) {
    DropInheritance();  // That daemon is gone, and its arena is frozen.
    return false;
  }
  Channel channel = Channel::Connect(SocketPath(address_.runtime_dir, kClientSocketName));
  const UniqueFd lease_file = ClientLease::CreateFile();
  lease_.MoveTo(lease_file.get());
  // Without the lock, the parent's socket keeps alive the lease that holds everything.
  const int guard = inherited_lock_ ? inherited_lock_.get() : inherited_socket_.get();
  channel.SayHello({generation_, address_.client_name}, std::array{lease_file.get(), guard});

  channel_ = std::move(channel);
  DropInheritance();
  OpenForkLock();
  return true;
} catch (const std::exception&) {
  return false;
}

void Attachment::DropInheritance() noexcept {
  inherited_lock_ = {};
  inherited_socket_ = {};
}

}  // namespace shapecache::internal
