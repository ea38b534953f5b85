#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "core/pool/lease.h"
#include "core/pool/pool.h"
#include "core/wire/frame.h"
#include "shapecache/error.h"

namespace shapecache::server {

struct Reply {
  internal::FrameWriter frame;
  std::string_view method;  // For metrics, as is `error`.
  std::optional<ErrorCode> error;
};

// One client's lease in the registry, for as long as this object lives, and the answers to its
// requests. A bad request gets an error frame. Does no I/O.
//
// One call at a time, from any thread.
class AttachedClient {
 public:
  AttachedClient(internal::LeaseRegistry& leases, std::shared_ptr<internal::Lease> lease);
  AttachedClient(const AttachedClient&) = delete;
  AttachedClient& operator=(const AttachedClient&) = delete;
  ~AttachedClient();

  [[nodiscard]] const std::shared_ptr<internal::Lease>& lease() const noexcept { return lease_; }

  // Whether a resize has replaced the pool that the client attached to.
  [[nodiscard]] bool retired() const;

  // These two take that pool.
  // Returns nothing, having changed nothing that the client can see, if it would take long.
  std::optional<Reply> TryAnswer(internal::Pool& pool, const internal::Frame& request);
  Reply Answer(internal::Pool& pool, const internal::Frame& request);

 private:
  std::optional<Reply> Dispatch(internal::Pool& pool, const internal::Frame& request,
                                internal::Blocking blocking);
  std::optional<Reply> Intern(internal::Pool& pool, const internal::Frame& request,
                              internal::Blocking blocking);

  internal::LeaseRegistry& leases_;
  const std::shared_ptr<internal::Lease> lease_;
  const uint64_t id_;
};

}  // namespace shapecache::server
