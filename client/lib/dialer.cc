#include "client/lib/dialer.h"

#include <unistd.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "client/lib/process_state.h"
#include "core/os/runtime_dir.h"
#include "core/wire/handshake.h"
#include "core/wire/messages.h"

namespace shapecache::internal {
namespace {

constexpr Clock::duration kFirstPause = std::chrono::milliseconds(5);
constexpr Clock::duration kLongestPause = std::chrono::milliseconds(250);

// Each fork that can make no lease for its child leaves one more lease behind, for as long as its
// handles last. A client that went on so would use up the daemon's cap on leases for everybody.
constexpr int kMaxLeasesPerPool = 32;

// The latest mapping in `known` if it is of this generation, or else a new one.
std::shared_ptr<PoolMapping> PoolFor(const Attachments& known, uint64_t generation, int arena_fd,
                                     int use_map_fd) SC_REQUIRES(process_mutex) {
  std::shared_ptr<PoolMapping> latest;
  for (const std::shared_ptr<Attachment>& attachment : known) {
    if (!attachment->released()) latest = attachment->pool();
  }
  if (!latest || latest->generation() != generation) {
    PoolMapping::RequireAddressSpace(SealedFileSize(arena_fd), latest.get());
    return std::make_shared<PoolMapping>(arena_fd, use_map_fd, generation);
  }
  if (latest->users() >= kMaxLeasesPerPool) {
    throw Error(ErrorCode::kExhausted,
                "this client has handles in " + std::to_string(kMaxLeasesPerPool) +
                    " leases, left by forks that could make no lease for their child: release "
                    "those handles, and check `ulimit -f`, `ulimit -n` and --max-clients");
  }
  return latest;
}

}  // namespace

Dialer::Dialer(const std::string& runtime_dir, std::string client_name)
    : runtime_dir_(AbsolutePath(runtime_dir)),
      client_name_(std::move(client_name)),
      daemon_disabled_(DaemonDeclined()) {
  if (daemon_disabled_) {
    failure_.error = {ErrorCode::kUnavailable,
                      "SHAPECACHE_NO_DAEMON is set: unset it to use a pool"};
  }
}

std::shared_ptr<Attachment> Dialer::Dial(Clock::time_point until, const Attachments& known) try {
  if (daemon_disabled_) return nullptr;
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
  ProcessState::Get().ForgetClosedLifelines();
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
  FrameWriter hello =
      HelloFrame({.name = client_name_, .pid = getpid(), .forked = getpid() != first_pid_});
  channel_.Send(hello);
}

std::shared_ptr<Attachment> Dialer::Accept(const Frame& reply, const Attachments& known) {
  if (reply.header.type == FrameType::kError) throw TakeError(reply.payload);
  const Welcome welcome = TakeWelcome(reply);
  std::vector<UniqueFd> files = channel_.TakeDescriptors();
  if (files.size() != 5) {
    throw Error(ErrorCode::kUnavailable,
                "cannot receive the pool from the daemon: this process has too many open files");
  }
  std::shared_ptr<PoolMapping> pool =
      PoolFor(known, welcome.generation, files[0].get(), files[1].get());
  auto attachment =
      std::make_shared<Attachment>(Attachment::Parts{.welcome = welcome,
                                                     .pool = std::move(pool),
                                                     .lease_file = std::move(files[2]),
                                                     .fork_socket = std::move(files[3]),
                                                     .lifeline = std::move(files[4]),
                                                     .channel = std::move(channel_)},
                                   client_name_);
  Reset();
  return attachment;
}

}  // namespace shapecache::internal
