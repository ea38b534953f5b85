#include "server/metrics/http_server.h"

#include <chrono>
#include <exception>
#include <thread>
#include <utility>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include "server/host/tcp_address.h"
#include "server/log.h"

namespace shapecache::server {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using asio::use_awaitable;
using asio::ip::tcp;

// Further connections wait in the listen queue, so peers cannot use up the daemon's descriptors.
constexpr int kMaxConnections = 16;
// A peer has this long to send its request, and as long to read the reply.
constexpr std::chrono::seconds kPeerTimeout(2);
constexpr std::chrono::milliseconds kAcceptRetryDelay(50);

asio::awaitable<HttpReply> Run(const HttpRoute& route) {
  try {
    co_return route.answer();
  } catch (const std::exception& error) {
    Log(Severity::kError, std::string("cannot answer an HTTP request: ") + error.what());
    co_return HttpReply{.status = 500};
  }
}

http::response<http::string_body> ToResponse(HttpReply reply, http::verb method) {
  http::response<http::string_body> response;
  response.result(reply.status);
  response.set(http::field::content_type, "text/plain; charset=utf-8");
  response.keep_alive(false);
  response.body() =
      reply.body.empty() ? std::string(response.reason()) + "\n" : std::move(reply.body);
  response.prepare_payload();
  if (method == http::verb::head) response.body().clear();
  return response;
}

}  // namespace

class HttpServer::Impl {
 public:
  Impl(internal::UniqueFd listener, Routes routes) : routes_(std::move(routes)) {
    const bool ipv6 = TcpAddress::BoundTo(listener.get()).is_ipv6();
    acceptor_.assign(ipv6 ? tcp::v6() : tcp::v4(), listener.Release());
    for (int i = 0; i < kMaxConnections; ++i) asio::co_spawn(io_, ServeInTurn(), asio::detached);
    io_thread_ = std::jthread([this] { io_.run(); });
  }

  ~Impl() { io_.stop(); }

 private:
  asio::awaitable<void> ServeInTurn() {
    asio::steady_timer delay(io_);
    for (;;) {
      beast::tcp_stream peer(io_);
      try {
        co_await acceptor_.async_accept(peer.socket(), use_awaitable);
        co_await Serve(peer);
      } catch (const std::exception& error) {
        Log(Severity::kDebug, std::string("dropped an HTTP connection: ") + error.what());
      }
      if (peer.socket().is_open()) continue;
      // Nothing was accepted, maybe for lack of descriptors, or the peer has timed out.
      delay.expires_after(kAcceptRetryDelay);
      co_await delay.async_wait(use_awaitable);
    }
  }

  asio::awaitable<void> Serve(beast::tcp_stream& peer) {
    beast::flat_buffer buffer;
    http::request_parser<http::empty_body> parser;  // It refuses a header of over 8 KiB.
    peer.expires_after(kPeerTimeout);
    beast::error_code malformed;
    co_await http::async_read_header(peer, buffer, parser,
                                     asio::redirect_error(use_awaitable, malformed));

    const std::string target(parser.get().target());
    HttpReply reply{.status = 400};
    if (!malformed) reply = co_await Answer(target.substr(0, target.find('?')));
    const auto response = ToResponse(std::move(reply), parser.get().method());
    peer.expires_after(kPeerTimeout);
    co_await http::async_write(peer, response, use_awaitable);
  }

  asio::awaitable<HttpReply> Answer(std::string path) {
    const auto found = routes_.find(path);
    if (found == routes_.end()) co_return HttpReply{.status = 404};
    const HttpRoute& route = found->second;
    if (!route.may_block) co_return co_await Run(route);
    co_return co_await asio::co_spawn(blocking_thread_, Run(route), use_awaitable);
  }

  const Routes routes_;
  asio::io_context io_;
  tcp::acceptor acceptor_{io_};
  asio::thread_pool blocking_thread_{1};
  std::jthread io_thread_;
};

HttpServer::HttpServer(internal::UniqueFd listener, Routes routes)
    : impl_(std::make_unique<Impl>(std::move(listener), std::move(routes))) {}

HttpServer::~HttpServer() = default;

}  // namespace shapecache::server
