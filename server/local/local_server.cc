#include "server/local/local_server.h"

#include <fcntl.h>

#include <array>
#include <csignal>
#include <utility>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "core/arena/lease_layout.h"
#include "core/os/descriptor_message.h"
#include "server/local/connection.h"

namespace shapecache::server {
namespace {

static_assert(kMaxHandlesLimit == internal::LeaseLayout::kMaxCells);

// They mostly wait: for the one sweep, or for a table that another is filling.
constexpr size_t kHelperThreads = 8;

// A peer has this long to say hello, and less if this many newer ones are silent too.
constexpr auto kHelloPatience = std::chrono::seconds(5);
constexpr size_t kMaxSilent = 128;

// Forked children are let in past the cap on clients, up to as many again. The rest wait in the
// listen queue, where their fork guards keep what they inherited.
constexpr size_t MaxOpen(uint32_t max_clients) { return 2 * size_t{max_clients} + kMaxSilent + 1; }

// Whether there are descriptors for one more socket and for those that its hello brings. Sockets
// alone could take every last one, and then no hello could ever be read.
bool HasRoomForPeer(int any_open_fd) {
  std::array<internal::UniqueFd, 1 + internal::DescriptorMessage::kMaxDescriptors> probes;
  for (internal::UniqueFd& probe : probes) {
    probe = internal::UniqueFd(fcntl(any_open_fd, F_DUPFD_CLOEXEC, 0));
    if (!probe) return false;
  }
  return true;
}

}  // namespace

class LocalServer::Impl {
 public:
  Impl(internal::Pool& pool, internal::UniqueFd listener, LocalServerOptions options)
      : connections_{.pool = pool, .options = std::move(options)},
        acceptor_(io_, asio::local::stream_protocol(), listener.Release()) {
    connections_.helpers = &helpers_;
  }

  ~Impl() {
    helpers_.stop();
    helpers_.join();
    connections_.pool.Freeze();
  }

  int Run() {
    int received = 0;
    signals_.async_wait([&](const boost::system::error_code& /*never_cancelled*/, int signal) {
      received = signal;
      io_.stop();
    });
    const auto rethrow = [](const std::exception_ptr& failure) {
      if (failure) std::rethrow_exception(failure);
    };
    asio::co_spawn(io_.get_executor(), Accept(), rethrow);
    asio::co_spawn(io_.get_executor(), DismissSilentPeers(), rethrow);
    io_.run();
    return received;
  }

 private:
  Task<> Accept() {
    constexpr auto kAwaitResult = asio::as_tuple(asio::use_awaitable_t<IoExecutor>());
    for (;;) {
      if (connections_.silent.size() >= kMaxSilent) connections_.silent.front()->StopWaiting();
      if (connections_.open >= MaxOpen(connections_.options.max_clients) ||
          !HasRoomForPeer(acceptor_.native_handle())) {
        co_await Sleep(kRetryPause);
        continue;
      }
      Socket socket(io_);
      if (const auto [failure] = co_await acceptor_.async_accept(socket, kAwaitResult); failure) {
        co_await Sleep(kRetryPause);  // Out of descriptors or memory; the peer stays queued.
        continue;
      }
      asio::co_spawn(io_.get_executor(), Connection::Run(connections_, std::move(socket)),
                     asio::detached);
    }
  }

  Task<> DismissSilentPeers() {
    for (;;) {
      co_await Sleep(std::chrono::seconds(1));
      const auto cutoff = std::chrono::steady_clock::now() - kHelloPatience;
      while (!connections_.silent.empty() && connections_.silent.front()->opened() < cutoff) {
        connections_.silent.front()->StopWaiting();
      }
    }
  }

  // Destroyed last to first. The connections live in coroutines that `helpers_` and `io_` own.
  Connections connections_;
  asio::io_context io_{1};
  asio::basic_socket_acceptor<asio::local::stream_protocol, IoExecutor> acceptor_;
  asio::signal_set signals_{io_, SIGTERM, SIGINT};
  asio::thread_pool helpers_{kHelperThreads};
};

LocalServer::LocalServer(internal::Pool& pool, internal::UniqueFd listener,
                         LocalServerOptions options)
    : impl_(std::make_unique<Impl>(pool, std::move(listener), std::move(options))) {}

LocalServer::~LocalServer() = default;

uint64_t LocalServer::DescriptorsNeeded(uint32_t max_clients) {
  constexpr size_t kForAsio = 8;
  return MaxOpen(max_clients) + kMaxSilent * internal::DescriptorMessage::kMaxDescriptors +
         kForAsio;
}

int LocalServer::Run() { return impl_->Run(); }

}  // namespace shapecache::server
