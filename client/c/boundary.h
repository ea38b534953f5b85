// Where C meets C++: checks on what a C caller passes in, and errors on their way out.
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

// Describes the exception being handled, and returns its code.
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

// The rest throw Error(kInvalidArgument), with the parameter's `name` in the message.

[[noreturn]] void ThrowNull(const char* name);

template <typename T>
T& Required(T* pointer, const char* name) {
  if (pointer == nullptr) ThrowNull(name);
  return *pointer;
}

// An empty list may be null.
inline Int64s ListOf(const int64_t* values, size_t count, const char* name) {
  if (values == nullptr && count != 0) ThrowNull(name);
  return std::span(values, count);
}

inline RawWords WordsOf(const int64_t* words, size_t length) {
  return RawWords(ListOf(words, length, "words"));
}

// Nothing for 0.
std::optional<Order> OrderOf(char order);

// Checks the `size` that opens a caller's struct against the size of its first release.
void CheckStructSize(size_t size, size_t first_size, const char* name);

}  // namespace shapecache::internal::c
