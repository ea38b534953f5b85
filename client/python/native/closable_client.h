// The C++ state inside an object of the Python class Client.
#pragma once

#include <atomic>
#include <memory>
#include <utility>

#include "shapecache/client.h"

namespace shapecache::python {

// A Client that one thread may close while others are using it. Thread-safe, with no lock.
class ClosableClient {
 public:
  explicit ClosableClient(std::shared_ptr<const Client> client) noexcept
      : owner_(std::move(client)), user_(owner_) {}

  // Returns the client, and keeps it alive for the caller even if another thread closes it. Throws
  // if it is already closed.
  [[nodiscard]] std::shared_ptr<const Client> Use() const {
    std::shared_ptr<const Client> client = user_.lock();
    if (!client || closed()) throw Error(ErrorCode::kInvalidArgument, "the client is closed");
    return client;
  }

  [[nodiscard]] bool closed() const { return closed_.load(std::memory_order_relaxed); }

  void Close() {
    if (!closed_.exchange(true)) owner_.reset();
  }

 private:
  std::shared_ptr<const Client> owner_;  // Only the first Close touches it.
  const std::weak_ptr<const Client> user_;
  std::atomic<bool> closed_ = false;
};

}  // namespace shapecache::python
