#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory_resource>
#include <span>

#include "client/nd4j/libnd4j.h"
#include "client/nd4j/tad_request.h"
#include "core/os/mutex.h"
#include "shapecache/client.h"

namespace shapecache::nd4j {

// What it takes to make a pack: the client that looks it up, and the libnd4j that wraps it.
struct PackSource {
  Libnd4j library;
  Client client;
};

// A set of packs that libnd4j may use for as long as this object lives. It keeps each pack once,
// however often that is requested, and stores the first few without allocating.
//
// Not thread-safe.
class PackSet {
 public:
  PackSet() noexcept : memory_(buffer_.data(), buffer_.size()), packs_(&memory_) {}

  // Throws if the pool refuses the request, or memory runs out.
  const PackParts& GetOrCreate(const TadRequest& request, const PackSource& source);

 private:
  class Pack {
   public:
    // `handle` is empty if the request is for the whole array, which needs nothing from the pool.
    // The request's words must outlive this.
    Pack(const TadRequest& request, TadRef handle, const Libnd4j& library) noexcept;
    Pack(const Pack&) = delete;
    Pack& operator=(const Pack&) = delete;
    ~Pack();

    [[nodiscard]] const PackParts& parts() const noexcept { return parts_; }

   private:
    const TadRef handle_;
    const std::span<const int64_t> words_;
    const std::span<const int64_t> offsets_;
    PackParts parts_;
  };

  std::array<std::byte, 2048> buffer_;
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::map<TadRequest, Pack> packs_;  // The keys' words are in `memory_`.
};

// A PackSet with a lock, so that several threads can use it.
class LockedPackSet {
 public:
  const PackParts& GetOrCreate(const TadRequest& request, const PackSource& source) {
    const internal::MutexLock lock(mutex_);
    return packs_.GetOrCreate(request, source);
  }

 private:
  internal::Mutex mutex_;
  PackSet packs_ SC_GUARDED_BY(mutex_);
};

}  // namespace shapecache::nd4j
