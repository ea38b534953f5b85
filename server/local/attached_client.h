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
  // These two are only for the metrics.
  std::string_view method;
  std::optional<ErrorCode> error;
};

// Keeps one client's lease in the LeaseRegistry for as long as this object lives, and computes the
// replies to that client's requests. A bad request gets an error frame. It does no I/O.
//
// Any thread may call it, but only one at a time.
class AttachedClient {
 public:
  AttachedClient(internal::LeaseRegistry& leases, std::shared_ptr<internal::Lease> lease);
  AttachedClient(const AttachedClient&) = delete;
  AttachedClient& operator=(const AttachedClient&) = delete;
  ~AttachedClient();

  [[nodiscard]] const std::shared_ptr<internal::Lease>& lease() const noexcept { return lease_; }

  // Whether a resize has replaced the pool that the client attached to.
  [[nodiscard]] bool retired() const;

  // For these two, `pool` must be the pool that the client attached to. TryAnswer answers only a
  // quick request. For one that would take long, it returns nullopt and changes nothing that the
  // client can see; call Answer on a helper thread then.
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
