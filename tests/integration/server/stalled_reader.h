#pragma once

#include <string>

#include <google/protobuf/message.h>

#include "core/os/unique_fd.h"
#include "tests/support/test_daemon.h"

namespace shapecache::test {

// A peer that makes one call, grants it all the window that it needs, and never reads. It speaks
// HTTP/2 itself, since a gRPC client would go on draining its socket.
class StalledReader {
 public:
  // Streams a table of 61 MiB. Returns once the reply has begun.
  explicit StalledReader(const TestDaemon& daemon);
  // Returns once the request is sent.
  StalledReader(const TestDaemon& daemon, const std::string& method,
                const google::protobuf::Message& request);

 private:
  internal::UniqueFd socket_;
};

}  // namespace shapecache::test
