// Helpers for the C API. They check a C caller's arguments, and turn exceptions into error codes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "shapecache.h"
#include "shapecache/arguments.h"
#include "shapecache/error.h"
#include "shapecache/shape.h"

namespace shapecache::internal::c {

// Writes the current exception's message to `error`, unless that is null, and returns its code.
// Call it only from a catch block.
shapecache_code Report(shapecache_error* error) noexcept;

// Runs `body`, and turns whatever it throws into a code and a message.
template <typename Body>
shapecache_code Guard(shapecache_error* error, const Body& body) {
  try {
    body();
    return SHAPECACHE_OK;
  } catch (const std::exception&) {  // Not `...`: a cancelled thread must go on unwinding.
    return Report(error);
  }
}

// The functions below throw Error(kInvalidArgument) for a bad argument. `name` is the parameter's
// name, for the message.

[[noreturn]] void ThrowNull(const char* name);

template <typename T>
T& Required(T* pointer, const char* name) {
  if (pointer == nullptr) ThrowNull(name);
  return *pointer;
}

// Wraps a C array. `values` may be null only if `count` is 0.
inline Int64s ListOf(const int64_t* values, size_t count, const char* name) {
  if (values == nullptr && count != 0) ThrowNull(name);
  return std::span(values, count);
}

inline RawWords WordsOf(const int64_t* words, size_t length) {
  return RawWords(ListOf(words, length, "words"));
}

// Converts 'c' or 'f'. Returns nullopt for 0, which asks for the default.
std::optional<Order> OrderOf(char order);

// Checks the `size` field of a caller's struct. It must be at least `first_size`, the struct's size
// in its first release, and not so large that it was clearly never set.
void CheckStructSize(size_t size, size_t first_size, const char* name);

}  // namespace shapecache::internal::c
