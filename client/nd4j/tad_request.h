#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace shapecache::nd4j {

// One of libnd4j's requests for a TAD pack. It does not own its words.
struct TadRequest {
  std::span<const int64_t> words;
  // Bit `i` is set if axis `i` stays inside a sub-tensor. It is 0 for the whole array, whose pack
  // has the input's own words and the one offset 0.
  uint32_t axes = 0;
  bool keep_dims = false;

  // Some strict order, for maps.
  bool operator<(const TadRequest& other) const noexcept;
};

// Reads the arguments as libnd4j does. Returns nothing for a request that libnd4j must answer
// itself, since the pool would spell the answer's words differently.
std::optional<TadRequest> ReadRequest(const int64_t* words, std::span<const int> dims,
                                      bool keep_dims) noexcept;

}  // namespace shapecache::nd4j
