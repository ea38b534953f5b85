#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace shapecache::nd4j {

// One of libnd4j's requests for a TAD pack. It does not own its words.
struct TadRequest {
  std::span<const int64_t> words;
  // Bit `i` is set if axis `i` stays inside a sub-tensor. A value of 0 asks for the whole array as
  // one sub-tensor, whose pack has the input's own words and the single offset 0.
  uint32_t axes = 0;
  bool keep_dims = false;

  // An arbitrary strict order, for use as a map's key.
  bool operator<(const TadRequest& other) const noexcept;
};

// Interprets the arguments as libnd4j does. Returns nullopt if libnd4j must answer the request
// itself, because the pool's answer would have different words.
std::optional<TadRequest> ReadRequest(const int64_t* words, std::span<const int> dims,
                                      bool keep_dims) noexcept;

}  // namespace shapecache::nd4j
