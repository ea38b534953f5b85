#include "client/c/boundary.h"

#include <cstdio>
#include <new>

namespace shapecache::internal::c {
namespace {

static_assert(SHAPECACHE_INVALID_ARGUMENT == static_cast<int>(ErrorCode::kInvalidArgument));
static_assert(SHAPECACHE_UNAVAILABLE == static_cast<int>(ErrorCode::kUnavailable));
static_assert(SHAPECACHE_EXHAUSTED == static_cast<int>(ErrorCode::kExhausted));
static_assert(SHAPECACHE_INCOMPATIBLE == static_cast<int>(ErrorCode::kIncompatible));
static_assert(SHAPECACHE_PERMISSION_DENIED == static_cast<int>(ErrorCode::kPermissionDenied));

// No release will have a larger struct, so a larger `size` was never set.
constexpr size_t kMaxStructSize = 4096;

shapecache_code Fail(shapecache_code code, const char* message, shapecache_error* error) noexcept {
  if (error != nullptr) std::snprintf(error->message, sizeof error->message, "%s", message);
  return code;
}

}  // namespace

shapecache_code Report(shapecache_error* error) noexcept {
  try {
    throw;
  } catch (const Error& cause) {
    return Fail(static_cast<shapecache_code>(cause.code()), cause.what(), error);
  } catch (const std::bad_alloc&) {
    return Fail(SHAPECACHE_EXHAUSTED, "this process is out of memory", error);
  } catch (const std::exception& cause) {
    return Fail(SHAPECACHE_UNAVAILABLE, cause.what(), error);
  }
}

void ThrowNull(const char* name) {
  throw Error(ErrorCode::kInvalidArgument, std::string(name) + " is NULL");
}

std::optional<Order> OrderOf(char order) {
  if (order == 0) return std::nullopt;
  if (order == 'c') return Order::kC;
  if (order == 'f') return Order::kF;
  throw Error(ErrorCode::kInvalidArgument,
              "order is " + std::to_string(order) + ": use 'c', 'f' or 0");
}

void CheckStructSize(size_t size, size_t first_size, const char* name) {
  if (size >= first_size && size <= kMaxStructSize) return;
  throw Error(ErrorCode::kInvalidArgument, std::string(name) + ".size is " + std::to_string(size) +
                                               ": set it to the struct's sizeof");
}

}  // namespace shapecache::internal::c
