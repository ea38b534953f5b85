#include "server/metrics/traffic.h"

#include <algorithm>

namespace shapecache::server {
namespace {

void Increase(Traffic::Counter& counter, uint64_t amount = 1) {
  counter.fetch_add(amount, std::memory_order_relaxed);
}

}  // namespace

void Traffic::CountRequest(Transport transport, std::string_view method,
                           std::optional<ErrorCode> error, std::chrono::nanoseconds took) {
  Method* counts = Find(transport, method);
  if (counts == nullptr) counts = &Add(transport, method);
  const auto* const bound = std::ranges::lower_bound(kBucketNanoseconds, took.count());
  Increase(counts->outcomes.at(error ? static_cast<size_t>(*error) : 0));
  Increase(counts->buckets.at(bound - kBucketNanoseconds.begin()));
  Increase(counts->nanoseconds, took.count());
}

void Traffic::CountRefusal(Refusal refusal) {
  Increase(refusals_.at(static_cast<size_t>(refusal)));
}

void Traffic::CountGrpcRefusal() { Increase(refusals_.back()); }

std::span<const Traffic::Method> Traffic::methods() const {
  // Acquire pairs with the release in Add: who sees a method counted sees its name.
  return std::span(methods_).first(method_count_.load(std::memory_order_acquire));
}

Traffic::Method* Traffic::Find(Transport transport, std::string_view name) {
  for (Method& method : std::span(methods_).first(methods().size())) {
    if (method.transport == transport && method.name == name) return &method;
  }
  return nullptr;
}

Traffic::Method& Traffic::Add(Transport transport, std::string_view name) {
  const std::lock_guard lock(add_mutex_);
  if (Method* added_meanwhile = Find(transport, name)) return *added_meanwhile;
  const size_t count = methods().size();
  Method& method = methods_.at(count);
  method.transport = transport;
  method.name = name;
  method_count_.store(count + 1, std::memory_order_release);
  return method;
}

}  // namespace shapecache::server
