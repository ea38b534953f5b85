#include "client/lib/dialer.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>
#include <vector>

#include "core/os/runtime_dir.h"
#include "core/shape/refuse.h"

namespace shapecache::internal {
namespace {

constexpr Clock::duration kFirstPause = std::chrono::milliseconds(5);
constexpr Clock::duration kLongestPause = std::chrono::milliseconds(250);

// So that reattaching and forking do not depend on the working directory.
std::string Absolute(const std::string& dir) {
  std::error_code failed;
  const std::filesystem::path path = std::filesystem::absolute(dir, failed);
  return failed ? dir : path.string();
}

void CheckLayout(const ArenaHeader& header) {
  if (header.magic == kArenaMagic && header.layout_version == kLayoutVersion) return;
  throw Error(ErrorCode::kIncompatible,
              Concat("the daemon's pool has layout version ", header.layout_version,
                     ", and libshapecache " SHAPECACHE_VERSION " reads version ", kLayoutVersion,
                     ": upgrade the older of the two"));
}

// Completes `welcome` from the daemon's reply, or throws.
void Accept(const Frame& reply, Welcome& welcome) {
  if (reply.header.type == FrameType::kError) throw TakeError(reply.payload);
  const std::vector<UniqueFd> files = welcome.channel.TakeDescriptors();
  if (files.size() != 2) {
    throw Error(ErrorCode::kUnavailable,
                "cannot receive the pool from the daemon: this process has too many open files");
  }
  welcome.cell_count = static_cast<uint32_t>(
      std::clamp<uint64_t>(PayloadReader(reply.payload).Take(), 1, LeaseLayout::kMaxCells));
  const auto map = [](const UniqueFd& file, Access access) {
    return Mapping::Shared(file.get(), SealedFileSize(file.get()), access);
  };
  welcome.arena = map(files[0], Access::kRead);
  CheckLayout(ArenaView(welcome.arena.data()).header());
  welcome.uses = map(files[1], Access::kReadWrite);
}

}  // namespace

Dialer::Dialer(const std::string& runtime_dir, std::string client_name)
    : runtime_dir_(Absolute(runtime_dir)),
      client_name_(std::move(client_name)),
      declined_(DaemonDeclined()) {
  if (declined_) {
    failure_.error = {ErrorCode::kUnavailable,
                      "SHAPECACHE_NO_DAEMON is set: unset it to use a pool"};
  }
}

std::shared_ptr<Attachment> Dialer::Dial(const Patience& patience, ProcessLock& lock) try {
  if (declined_) return nullptr;
  std::optional<Frame> reply;
  if (pending_) reply = pending_->channel.Await(patience.late_deadline(), lock);
  if (!reply && (!pending_ || pending_->channel.lost())) {
    pending_.reset();
    if (!patience.insist && backing_off()) return nullptr;
    pending_ = SayHello();
    reply = pending_->channel.Await(patience.deadline, lock);
  }
  if (!reply) {
    const std::string daemon = "the daemon in " + pending_->address.runtime_dir;
    if (pending_->channel.lost()) throw Error(ErrorCode::kUnavailable, daemon + " hung up");
    failure_ = {Fallback::kTimeout, {ErrorCode::kUnavailable, daemon + " did not answer in time"}};
    return nullptr;
  }
  Accept(*reply, *pending_);
  std::shared_ptr<Attachment> attachment = Attachment::Create(std::move(*pending_));
  Reset();
  return attachment;
} catch (const Error& error) {
  pending_.reset();
  failure_ = {Fallback::kUnavailable, error};
  pause_ = std::clamp(2 * pause_, kFirstPause, kLongestPause);
  next_try_ = Clock::now() + pause_;
  return nullptr;
}

void Dialer::Reset() noexcept {
  pending_.reset();
  pause_ = {};
  next_try_ = {};
}

Welcome Dialer::SayHello() const {
  const std::vector<std::string> dirs = RuntimeDirCandidates(runtime_dir_);
  Welcome welcome;
  for (const std::string& dir : dirs) {
    try {
      welcome.channel = Channel::Connect(SocketPath(dir, kClientSocketName));
      welcome.address = {Absolute(dir), client_name_};
      break;
    } catch (const Error&) {
      if (&dir == &dirs.back()) throw;
    }
  }
  welcome.lease_file = ClientLease::CreateFile();
  welcome.channel.SayHello({.name = client_name_}, std::array{welcome.lease_file.get()});
  return welcome;
}

}  // namespace shapecache::internal
