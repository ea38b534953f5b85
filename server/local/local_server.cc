#include "server/local/local_server.h"

#include <fcntl.h>

#include <array>
#include <atomic>
#include <csignal>
#include <functional>
#include <future>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "core/pool/lease_registry.h"
#include "server/local/connection.h"

namespace shapecache::server {
namespace {

// A peer has this long to say hello, and less if this many newer ones are silent too.
constexpr auto kHelloPatience = std::chrono::seconds(5);
constexpr size_t kMaxSilent = 128;

// Further peers wait in the listen queue. It is above the cap on leases, so that a peer can still
// be told that the daemon is full.
constexpr size_t MaxOpen(uint32_t max_clients) { return 2 * size_t{max_clients} + kMaxSilent + 1; }

// Whether there are descriptors to accept one more peer and to attach it: its socket, its lease
// twice, and both ends of its fork socket. Sockets alone could otherwise take every last one.
bool HasRoomForPeer(int any_open_fd) {
  std::array<internal::UniqueFd, 5> probes;
  for (internal::UniqueFd& probe : probes) {
    probe = internal::UniqueFd(fcntl(any_open_fd, F_DUPFD_CLOEXEC, 0));
    if (!probe) return false;
  }
  return true;
}

// Runs the handlers of an io_context on threads of its own. asio::thread_pool would hang if it
// could start only some of them.
class HelperThreads {
 public:
  HelperThreads() = default;
  HelperThreads(const HelperThreads&) = delete;
  HelperThreads& operator=(const HelperThreads&) = delete;
  ~HelperThreads() { Stop(); }

  void Start() try {
    while (std::ssize(threads_) < kHelperThreads) threads_.emplace_back([this] { context_.run(); });
  } catch (const std::system_error& error) {
    throw Error(ErrorCode::kUnavailable, "cannot start a thread: " + error.code().message() +
                                             "; raise `ulimit -u` or `ulimit -v`");
  }
  void Stop() {
    context_.stop();
    threads_.clear();
  }
  [[nodiscard]] IoExecutor executor() { return context_.get_executor(); }

 private:
  asio::io_context context_;
  asio::executor_work_guard<IoExecutor> keep_running_{context_.get_executor()};
  std::vector<std::jthread> threads_;
};

}  // namespace

class LocalServer::Impl {
 public:
  Impl(LivePool& pool, LocalServerOptions options)
      : forks_(pool.get()->leases(), options.max_holds(), options.max_leases(),
               std::bind_front(&Impl::ServeChild, this)),
        connections_{.pool = pool,
                     .leases = pool.get()->leases(),
                     .options = std::move(options),
                     .forks = forks_} {
    helpers_.Start();
    connections_.helpers = helpers_.executor();
    connections_.leases.SetReceiveChildren([this] { return forks_.ReceiveAll(); });
  }

  int Run(internal::UniqueFd listener, const std::function<void()>& on_signal) try {
    acceptor_.assign(asio::local::stream_protocol(), listener.Release());
    int received = 0;
    signals_.async_wait([&](const boost::system::error_code& /*never_cancelled*/, int signal) {
      received = signal;
      io_.stop();
    });
    asio::co_spawn(io_.get_executor(), Accept(), Rethrow);
    asio::co_spawn(io_.get_executor(), DismissSilentPeers(), Rethrow);
    asio::co_spawn(io_.get_executor(), ReceiveChildren(), Rethrow);
    io_.run();
    on_signal();
    Stop();
    return received;
  } catch (...) {
    Stop();
    throw;
  }

  [[nodiscard]] bool stopped() const { return stopped_; }

  void MoveWorkersTo(std::shared_ptr<internal::Pool> successor) {
    const auto done = std::make_shared<std::promise<void>>();
    const std::future<void> outcome = done->get_future();
    asio::post(io_, [this, done, successor = std::move(successor),
                     lifeline = internal::CreatePipe()]() mutable {
      connections_.pool.Replace(std::move(successor), [&] { forks_.Reset(std::move(lifeline)); });
      for (Connection* connection : connections_.open) {
        if (connection->has_client()) connection->CutOff();
      }
      done->set_value();
    });
    while (outcome.wait_for(kRetryPause) != std::future_status::ready) {
      if (stopped_) throw Error(ErrorCode::kUnavailable, "the daemon is stopping");
    }
  }

 private:
  void Stop() {
    stopped_ = true;
    acceptor_.close();
    helpers_.Stop();
    connections_.pool.get()->Freeze();
    forks_.Reset({});  // Saving the state file can take long, and no fork should wait for that.
    for (Connection* connection : connections_.open) connection->CutOff();
  }

  Task<> Accept() {
    constexpr auto kAwaitResult = asio::as_tuple(asio::use_awaitable_t<IoExecutor>());
    for (;;) {
      if (connections_.silent.size() >= kMaxSilent) connections_.silent.front()->StopWaiting();
      if (connections_.open.size() >= MaxOpen(connections_.options.max_clients) ||
          !HasRoomForPeer(acceptor_.native_handle())) {
        co_await Sleep(kRetryPause);
        continue;
      }
      Socket socket(io_);
      if (const auto [failure] = co_await acceptor_.async_accept(socket, kAwaitResult); failure) {
        co_await Sleep(kRetryPause);  // Out of descriptors or memory; the peer stays queued.
        continue;
      }
      asio::co_spawn(io_.get_executor(), Connection::Run(connections_, std::move(socket), nullptr),
                     asio::detached);
    }
  }

  Task<> ReceiveChildren() {
    for (;;) {
      co_await fork_events_.async_wait(asio::posix::descriptor_base::wait_read,
                                       asio::use_awaitable_t<IoExecutor>());
      if (!forks_.ReceiveAll()) co_await Sleep(kRetryPause);
    }
  }

  // Called on any thread, under the inbox's lock, so it leaves the connection to start later.
  void ServeChild(std::unique_ptr<AttachedClient> child, internal::UniqueFd fd) {
    Socket socket(io_, asio::local::stream_protocol(), fd.get());
    static_cast<void>(fd.Release());
    asio::post(io_, [this, run = Connection::Run(connections_, std::move(socket),
                                                 std::move(child))]() mutable {
      asio::co_spawn(io_.get_executor(), std::move(run), asio::detached);
    });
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
  ForkInbox forks_;
  Connections connections_;
  asio::io_context io_{1};
  asio::basic_socket_acceptor<asio::local::stream_protocol, IoExecutor> acceptor_{io_};
  asio::posix::stream_descriptor fork_events_{io_, fcntl(forks_.fd(), F_DUPFD_CLOEXEC, 0)};
  asio::signal_set signals_{io_, SIGTERM, SIGINT};
  std::atomic<bool> stopped_ = false;
  HelperThreads helpers_;
};

LocalServer::LocalServer(LivePool& pool, LocalServerOptions options)
    : impl_(std::make_unique<Impl>(pool, std::move(options))) {}

LocalServer::~LocalServer() = default;

uint64_t LocalServer::DescriptorsNeeded(uint32_t max_clients) {
  constexpr size_t kPerClient = 3;  // Its socket, its lease and its fork socket.
  constexpr size_t kForAsio = 16;
  return kPerClient * MaxOpen(max_clients) + kForAsio;
}

int LocalServer::Run(internal::UniqueFd listener, const std::function<void()>& on_signal) {
  return impl_->Run(std::move(listener), on_signal);
}

bool LocalServer::stopped() const { return impl_->stopped(); }

void LocalServer::MoveWorkersTo(std::shared_ptr<internal::Pool> successor) {
  impl_->MoveWorkersTo(std::move(successor));
}

}  // namespace shapecache::server
