#include "server/local/connection.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <memory>
#include <string>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "core/arena/lease_file.h"
#include "core/os/descriptor_message.h"
#include "core/os/unix_socket.h"
#include "core/pool/arena.h"
#include "core/pool/lease_registry.h"
#include "core/shape/refuse.h"
#include "core/wire/messages.h"
#include "server/local/async_misses.h"

namespace shapecache::server {
namespace {

using internal::Clock;
using internal::Frame;
using internal::FrameType;
using internal::Lease;
using internal::UniqueFd;

constexpr asio::use_awaitable_t<IoExecutor> kAwait;
constexpr auto kAwaitResult = asio::as_tuple(kAwait);

Error Truncated(size_t bytes) {
  return {ErrorCode::kInvalidArgument, "bad frame: it is truncated, as the stream ended after " +
                                           std::to_string(bytes) + " of its bytes"};
}

internal::Peer PeerOf(int socket) {
  const ucred credentials = internal::CredentialsOfPeer(socket);
  return {.pid = credentials.pid, .uid = credentials.uid};
}

std::string Describe(const internal::Peer& peer) {
  return internal::Concat("\"", peer.name, "\" (pid ", peer.pid, ", uid ", peer.uid, ")");
}

Refusal RefusalFor(ErrorCode code) {
  if (code == ErrorCode::kExhausted) return Refusal::kTooManyClients;
  if (code == ErrorCode::kIncompatible) return Refusal::kIncompatible;
  return code == ErrorCode::kUnavailable ? Refusal::kSilent : Refusal::kBadHello;
}

asio::awaitable<std::optional<Reply>> AnswerOnHelper(AttachedClient& client, internal::Pool& pool,
                                                     Frame request) {
  co_return client.Answer(pool, request);
}

}  // namespace

Task<> Sleep(std::chrono::milliseconds duration) {
  asio::steady_timer timer(co_await asio::this_coro::executor, duration);
  co_await timer.async_wait(kAwait);
}

Connection::Connection(Connections& all, Socket socket,
                       std::unique_ptr<AttachedClient> forked_child)
    : all_(all), socket_(std::move(socket)), peer_(PeerOf(socket_.native_handle())) {
  if (forked_child) {
    peer_.forked = true;
    Adopt(std::move(forked_child));
    if (client_->retired()) CutOff();  // The pool was replaced since its lease came.
  } else {
    silent_entry_ = all_.silent.insert(all_.silent.end(), this);
  }
}

Connection::~Connection() {
  LeaveSilentList();
  all_.open.erase(open_entry_);
}

Task<> Connection::Run(Connections& all, Socket socket,
                       std::unique_ptr<AttachedClient> forked_child) {
  Connection connection(all, std::move(socket), std::move(forked_child));
  std::optional<ReceivedHello> received;
  try {
    received = co_await connection.ReadHello();
    if (received) {
      connection.Greet(*received);
      received.reset();
      co_await connection.ServeRequests();
    }
  } catch (const Error& error) {
    connection.Refuse(error);
  } catch (const std::exception& error) {
    connection.Refuse(Error(ErrorCode::kUnavailable, error.what()));
  }
  connection.StopCountingAsClient();
  connection.pool_ = nullptr;
  if (connection.async_misses_) std::exchange(connection.async_misses_, nullptr)->Close();
  // A child of protocol 1 that was refused still relies on its guard.
  if (connection.client_ || (received && received->fork_guard)) {
    co_await connection.AwaitHangUp();
  }
  if (connection.client_) co_await connection.AwaitEndOfLease();
}

void Connection::StopWaiting() {
  LeaveSilentList();
  stopped_waiting_ = true;
  shutdown(socket_.native_handle(), SHUT_RD);
}

void Connection::CutOff() {
  shutdown(socket_.native_handle(), SHUT_RDWR);
  StopCountingAsClient();
}

void Connection::StopCountingAsClient() {
  if (std::exchange(counts_as_client_, false)) --all_.attached;
}

void Connection::LeaveSilentList() {
  if (silent_entry_) all_.silent.erase(*silent_entry_);
  silent_entry_.reset();
}

Task<std::optional<ReceivedHello>> Connection::ReadHello() {
  HelloReader reader(socket_.native_handle(), inbox_);
  for (;;) {
    if (std::optional<ReceivedHello> received = reader.Take()) {
      LeaveSilentList();
      co_return received;
    }
    const HelloReader::Progress progress = reader.Read();
    if (progress == HelloReader::Progress::kEnd) break;
    if (progress == HelloReader::Progress::kOutOfDescriptors) co_await Sleep(kRetryPause);
    if (progress == HelloReader::Progress::kWouldBlock) {
      co_await socket_.async_wait(Socket::wait_read, kAwait);
    }
  }
  if (inbox_.pending_bytes() > 0) throw Truncated(inbox_.pending_bytes());
  if (stopped_waiting_) throw Error(ErrorCode::kUnavailable, "no hello came in time");
  co_return std::nullopt;
}

void Connection::Greet(ReceivedHello& received) {
  peer_.name = received.hello.name;
  peer_.pid = received.sender.value_or(peer_.pid);
  peer_.own_pid = received.hello.pid;
  peer_.forked = peer_.forked || received.hello.forked;
  if (client_) {
    client_->lease()->SetPeer(peer_);  // A forked child has the terms that its parent agreed on.
  } else if (const internal::Terms terms = Agree(received.hello); terms.protocol == 1) {
    AttachVersion1(received, terms);
  } else {
    Attach(terms);
  }
  Log(Severity::kDebug, "attached " + Describe(peer_));
}

void Connection::Attach(const internal::Terms& terms) {
  RequireRoom();
  const uint32_t max_holds = all_.options.max_holds();
  const UniqueFd lease_file = internal::CreateLeaseFile(all_.options.max_handles, max_holds);
  std::shared_ptr<Lease> lease = Lease::Open(lease_file.get(), max_holds, peer_);
  if (!lease->watchable()) {
    throw Error(ErrorCode::kUnavailable,
                "the daemon cannot open its leases through /proc/self/fd: mount /proc for it");
  }
  const UniqueFd fork_socket = all_.forks.AddFamily(peer_);
  Adopt(std::make_unique<AttachedClient>(all_.leases, std::move(lease)));
  const internal::Arena& arena = pool_->arena();
  SendWelcome(terms, std::array{arena.fd(), arena.use_map_fd(), lease_file.get(), fork_socket.get(),
                                all_.forks.lifeline()});
}

void Connection::AttachVersion1(ReceivedHello& received, const internal::Terms& terms) {
  const std::shared_ptr<const internal::Pool> pool = all_.pool.get();
  const internal::Arena& arena = pool->arena();
  const uint64_t inherited = received.hello.inherited_generation;
  const bool forked = inherited != 0;
  if (!received.lease) {
    throw Error(ErrorCode::kInvalidArgument, "bad hello: no lease descriptor comes with it");
  }
  if (forked && inherited != arena.view().header().generation) {
    received.fork_guard = {};  // It holds nothing in this pool, so it need hold up no sweep.
    throw Error(ErrorCode::kInvalidArgument, "bad hello: it inherits from another daemon");
  }
  // A child holds records already, so it is not turned away. The accept loop bounds their number.
  if (!forked) RequireRoom();

  peer_.forked = forked;
  Adopt(std::make_unique<AttachedClient>(
      all_.leases, Lease::OpenVersion1(received.lease.get(), all_.options.max_handles, peer_)));
  if (forked) {
    all_.leases.version1_forks().CountChild();
  } else {
    SendWelcome(terms, std::array{arena.fd(), arena.use_map_fd()});
  }
}

void Connection::RequireRoom() const {
  if (all_.attached >= all_.options.max_clients) {
    throw Error(ErrorCode::kExhausted, "the daemon has its maximum of " +
                                           std::to_string(all_.options.max_clients) +
                                           " clients: raise --max-clients");
  }
  if (all_.leases.size() >= all_.options.max_leases()) {
    throw Error(ErrorCode::kExhausted, "the daemon has its maximum of " +
                                           std::to_string(all_.options.max_leases()) +
                                           " leases: raise --max-clients");
  }
  if (stopped_waiting_) throw Error(ErrorCode::kUnavailable, "the hello came too late");
}

void Connection::Adopt(std::unique_ptr<AttachedClient> client) {
  client_ = std::move(client);
  pool_ = all_.pool.get();
  counts_as_client_ = true;
  ++all_.attached;
}

void Connection::SendWelcome(const internal::Terms& terms, std::span<const int> descriptors) {
  internal::FrameWriter frame =
      internal::WelcomeFrame({.max_handles = all_.options.max_handles,
                              .max_pins = kMaxPins,
                              .generation = pool_->arena().view().header().generation,
                              .terms = terms});
  internal::DescriptorMessage message(frame.Finish(0), descriptors);
  // The first bytes on a socket fit its buffer.
  if (sendmsg(socket_.native_handle(), message.header(), MSG_DONTWAIT | MSG_NOSIGNAL) < 0 &&
      errno != EPIPE) {
    internal::ThrowErrno("cannot pass the arena");
  }
}

Task<> Connection::ServeRequests() {
  for (;;) {
    const std::optional<Frame> request = inbox_.Next();
    if (!request) {
      const std::span<std::byte> space = inbox_.Space();
      // A parent made its child's socket, and so could clear O_NONBLOCK on it.
      const auto [failure, size] = co_await socket_.async_receive(
          asio::buffer(space.data(), space.size()), MSG_DONTWAIT, kAwaitResult);
      if (failure) break;
      inbox_.Received(size);
      continue;
    }
    if (request->header.type == FrameType::kWake && async_misses_) {
      async_misses_->Wake();
      continue;
    }
    if (request->header.type == FrameType::kMissQueue) {
      OpenMissQueue(request->header.sequence);
      continue;
    }
    const Clock::time_point start = Clock::now();
    std::optional<Reply> reply = client_->TryAnswer(*pool_, *request);
    if (!reply) {
      if (async_misses_) async_misses_->KeepAwake(true);
      reply = co_await asio::co_spawn(*all_.helpers, AnswerOnHelper(*client_, *pool_, *request),
                                      kAwait);
      if (async_misses_) async_misses_->KeepAwake(false);
    }
    all_.options.on_request(reply->method, reply->error, Clock::now() - start);
    std::span<const std::byte> bytes = reply->frame.Finish(request->header.sequence);
    // A plain send saves a trip through the scheduler. A client that has sent more already does
    // without, and so takes turns with the others.
    if (inbox_.pending_bytes() == 0) bytes = bytes.subspan(TrySend(bytes));
    while (!bytes.empty()) {
      const auto [failure, size] = co_await socket_.async_send(
          asio::buffer(bytes.data(), bytes.size()), MSG_DONTWAIT, kAwaitResult);
      if (failure) co_return;
      bytes = bytes.subspan(size);
    }
  }
  if (inbox_.pending_bytes() > 0) throw Truncated(inbox_.pending_bytes());
}

void Connection::OpenMissQueue(uint32_t sequence) try {
  const UniqueFd file =
      internal::CreateMemoryFile("shapecache-misses", sizeof(internal::MissQueueLayout));
  internal::SealMemoryFile(file.get(), 0);
  auto opened =
      std::make_shared<AsyncMisses>(all_, socket_.get_executor(), client_->lease(), file.get());
  internal::FrameWriter reply(FrameType::kMissQueue, internal::kProtocolVersion);
  internal::DescriptorMessage message(reply.Finish(sequence), std::array{file.get()});
  // So few bytes go whole or not at all.
  if (sendmsg(socket_.native_handle(), message.header(), MSG_DONTWAIT | MSG_NOSIGNAL) < 0) {
    internal::ThrowErrno("cannot pass a miss queue");
  }
  if (async_misses_) async_misses_->Close();
  async_misses_ = std::move(opened);
} catch (const Error& error) {
  all_.options.on_request("AsyncMisses", error.code(), {});
  TrySend(internal::ErrorFrame(error).Finish(sequence));
}

void Connection::Refuse(const Error& error) {
  const Refusal refusal = RefusalFor(error.code());
  if (!client_) all_.options.on_refusal(refusal);
  all_.refusals.at(static_cast<size_t>(refusal))
      .Warn("refused " + Describe(peer_) + ": " + error.what());

  // A peer that does not read goes without.
  TrySend(internal::ErrorFrame(error).Finish(0));
}

size_t Connection::TrySend(std::span<const std::byte> bytes) {
  const ssize_t sent =
      send(socket_.native_handle(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  return sent < 0 ? 0 : sent;
}

Task<> Connection::AwaitHangUp() {
  inbox_ = {};
  // The peer's writes fail from here on. Asio reports a hang-up as an error condition, and also
  // out-of-band data, so the result is checked.
  shutdown(socket_.native_handle(), SHUT_RD);
  pollfd status{.fd = socket_.native_handle()};
  for (bool first = true; poll(&status, 1, 0) <= 0; first = false) {
    if (!first) co_await Sleep(kRetryPause);
    co_await socket_.async_wait(Socket::wait_error, kAwaitResult);
  }
}

Task<> Connection::AwaitEndOfLease() {
  constexpr std::chrono::milliseconds kLongestPause{250};
  socket_.close();
  // No event tells of the end of a flock. Mostly it comes within a moment of the hang-up.
  const Lease& lease = *client_->lease();
  for (std::chrono::milliseconds pause{1};
       lease.InUse() || (lease.has_forked() && !all_.forks.ReceiveAll());
       pause = std::min(2 * pause, kLongestPause)) {
    // A retired lease is only watched for the operator's sake, and must not keep new clients out.
    if (client_->retired() && all_.leases.retired_count() > all_.options.max_clients) break;
    co_await Sleep(pause);
  }
}

}  // namespace shapecache::server
