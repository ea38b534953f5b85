#include "client/lib/dialer.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/os/runtime_dir.h"
#include "core/wire/handshake.h"
#include "core/wire/messages.h"

namespace shapecache::internal {
namespace {

constexpr Clock::duration kFirstPause = std::chrono::milliseconds(5);
constexpr Clock::duration kLongestPause = std::chrono::milliseconds(250);

std::shared_ptr<PoolMapping> FindPool(const Attachments& known, uint64_t generation)
    SC_REQUIRES(process_mutex) {
  for (const std::shared_ptr<Attachment>& attachment : known) {
    if (!attachment->released() && attachment->pool()->generation() == generation) {
      return attachment->pool();
    }
  }
  return nullptr;
}

}  // namespace

Dialer::Dialer(const std::string& runtime_dir, std::string client_name)
    : runtime_dir_(AbsolutePath(runtime_dir)),
      client_name_(std::move(client_name)),
      declined_(DaemonDeclined()) {
  if (declined_) {
    failure_.error = {ErrorCode::kUnavailable,
                      "SHAPECACHE_NO_DAEMON is set: unset it to use a pool"};
  }
}

std::shared_ptr<Attachment> Dialer::Dial(Clock::time_point until, const Attachments& known) try {
  if (declined_) return nullptr;
  // The daemon that was sent a pending hello may have answered since, or have been replaced.
  std::optional<Frame> reply = pending() ? channel_.Await({}) : std::nullopt;
  if (!reply && !pending()) SayHello();
  if (!reply) reply = channel_.Await(until);
  if (reply) return Accept(*reply, known);
  if (pending()) return nullptr;
  throw Error(ErrorCode::kUnavailable, "the daemon in " + directory_ + " hung up");
} catch (const Error& error) {
  channel_ = {};
  failure_ = {Fallback::kUnavailable, error};
  pause_ = std::clamp(2 * pause_, kFirstPause, kLongestPause);
  next_try_ = Clock::now() + pause_;
  return nullptr;
}

void Dialer::Reset() noexcept {
  channel_ = {};
  pause_ = {};
  next_try_ = {};
}

void Dialer::SayHello() {
  const std::vector<std::string> dirs = RuntimeDirCandidates(runtime_dir_);
  for (const std::string& dir : dirs) {
    try {
      channel_ = Channel::Connect(SocketPath(dir, kClientSocketName));
      directory_ = AbsolutePath(dir);
      break;
    } catch (const Error&) {
      if (&dir == &dirs.back()) throw;
    }
  }
  FrameWriter hello = HelloFrame({.name = client_name_});
  channel_.Send(hello);
}

std::shared_ptr<Attachment> Dialer::Accept(const Frame& reply, const Attachments& known) {
  if (reply.header.type == FrameType::kError) throw TakeError(reply.payload);
  const Welcome welcome = TakeWelcome(reply);
  std::vector<UniqueFd> files = channel_.TakeDescriptors();
  if (files.size() != 4) {
    throw Error(ErrorCode::kUnavailable,
                "cannot receive the pool from the daemon: this process has too many open files");
  }
  std::shared_ptr<PoolMapping> pool = FindPool(known, welcome.generation);
  if (!pool) {
    pool = std::make_shared<PoolMapping>(files[0].get(), files[1].get(), welcome.generation);
  }
  auto attachment =
      std::make_shared<Attachment>(Attachment::Parts{.welcome = welcome,
                                                     .pool = std::move(pool),
                                                     .lease_file = std::move(files[2]),
                                                     .fork_socket = std::move(files[3]),
                                                     .channel = std::move(channel_)},
                                   client_name_);
  Reset();
  return attachment;
}

}  // namespace shapecache::internal
