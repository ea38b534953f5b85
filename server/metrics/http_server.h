// A small HTTP server, for /metrics and the two probes.
//
// prometheus-cpp has a server of its own, but it can answer other paths only through civetweb's
// functions, which some builds of prometheus-cpp hide. Debian's build also lacks IPv6.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "core/os/unique_fd.h"

namespace shapecache::server {

struct HttpReply {
  unsigned status = 200;
  std::string body;  // Plain text. If it is empty, the name of the status is sent.
};

struct HttpRoute {
  std::function<HttpReply()> answer;
  bool may_block = false;  // `answer` then runs on a second thread, which such routes share.
};

// Answers one request on each connection, whatever its method and query, and then closes it.
class HttpServer {
 public:
  using Routes = std::map<std::string, HttpRoute>;  // By path. Any other path gets 404.

  static constexpr int kThreads = 2;

  // `listener` is a TCP socket that is listening.
  HttpServer(internal::UniqueFd listener, Routes routes);
  // Waits for a route that is running, and drops all connections.
  ~HttpServer();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace shapecache::server
