#include "server/grpc/acceptor.h"

#include <sys/socket.h>

#include <cerrno>
#include <chrono>
#include <string>
#include <system_error>
#include <utility>

#include "server/log.h"

namespace shapecache::server {
namespace {

constexpr std::chrono::milliseconds kRetryDelay(50);

}  // namespace

uint64_t CookieOf(int fd) {
  uint64_t cookie = 0;
  socklen_t size = sizeof(cookie);
  return getsockopt(fd, SOL_SOCKET, SO_COOKIE, &cookie, &size) == 0 ? cookie : 0;
}

Acceptor::Acceptor(internal::UniqueFd listener, Options options)
    : listener_(std::move(listener)),
      options_(std::move(options)),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

void Acceptor::Stop() {
  if (!thread_.joinable()) return;
  thread_.request_stop();
  shutdown(listener_.get(), SHUT_RDWR);  // Wakes accept4.
  thread_.join();
}

void Acceptor::Disconnect() {
  ForgetClosed();
  for (const auto& [fd, cookie] : connections_) shutdown(fd, SHUT_RDWR);
}

void Acceptor::Run(const std::stop_token& stop) {
  bool failing = false;
  while (true) {
    internal::UniqueFd connection(
        accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    const int error = errno;
    if (stop.stop_requested()) return;
    if (connection) {
      failing = false;
      Admit(std::move(connection));
    } else if (error != EINTR && error != ECONNABORTED) {
      if (!std::exchange(failing, true)) {
        Log(Severity::kWarning,
            "cannot accept gRPC connections for now: " + std::generic_category().message(error));
      }
      std::this_thread::sleep_for(kRetryDelay);
    }
  }
}

void Acceptor::Admit(internal::UniqueFd connection) {
  if (connections_.size() >= options_.max_connections) ForgetClosed();
  if (connections_.size() >= options_.max_connections) {
    options_.on_refusal();
    return;
  }
  connections_[connection.get()] = CookieOf(connection.get());
  options_.on_connection(listener_.get(), std::move(connection));
}

void Acceptor::ForgetClosed() {
  std::erase_if(connections_, [](const auto& connection) {
    const uint64_t cookie = CookieOf(connection.first);
    return cookie == 0 || cookie != connection.second;
  });
}

}  // namespace shapecache::server
