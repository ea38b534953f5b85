#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "server/local/local_server.h"
#include "shapecache/error.h"

namespace shapecache::server {

enum class Transport { kLocal, kGrpc };

// Counts requests and refused connections.
//
// Thread-safe. Counting takes no lock after a method's first request, which prometheus-cpp's own
// histogram would. The counters are relaxed, since nothing is concluded from their order.
class Traffic {
 public:
  using Counter = std::atomic<uint64_t>;

  // The label values: of success and then each ErrorCode, and of each Refusal and then gRPC's cap.
  static constexpr std::array kOutcomes = {"ok",        "invalid_argument", "unavailable",
                                           "exhausted", "incompatible",     "permission_denied"};
  static constexpr std::array kRefusals = {"too_many_clients", "incompatible", "bad_hello",
                                           "silent", "too_many_grpc_connections"};
  static constexpr auto kBucketNanoseconds =
      std::to_array<int64_t>({1'000, 2'500, 5'000, 10'000, 25'000, 100'000, 1'000'000, 10'000'000,
                              100'000'000, 1'000'000'000, 10'000'000'000});

  struct Method {
    Transport transport = Transport::kLocal;
    std::string name;
    std::array<Counter, kOutcomes.size()> outcomes{};
    std::array<Counter, kBucketNanoseconds.size() + 1> buckets{};  // The last has no bound.
    Counter nanoseconds = 0;
  };

  void CountRequest(Transport transport, std::string_view method, std::optional<ErrorCode> error,
                    std::chrono::nanoseconds took);
  void CountRefusal(Refusal refusal);
  void CountGrpcRefusal();

  // Those that have had a request.
  [[nodiscard]] std::span<const Method> methods() const;
  [[nodiscard]] std::span<const Counter, kRefusals.size()> refusals() const { return refusals_; }

 private:
  static constexpr size_t kMaxMethods = 32;

  Method* Find(Transport transport, std::string_view name);
  Method& Add(Transport transport, std::string_view name);

  std::mutex add_mutex_;
  std::array<Method, kMaxMethods> methods_;
  std::atomic<size_t> method_count_ = 0;
  std::array<Counter, kRefusals.size()> refusals_{};
};

}  // namespace shapecache::server
