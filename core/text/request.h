// A request that owns its words.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/shape/key.h"

namespace shapecache::text {

// Asks for a TAD pack if `dims` is set, even to an empty list. Otherwise it asks for a shape.
struct Request {
  std::vector<int64_t> words;
  std::optional<std::vector<int64_t>> dims;  // As given, not normalised.
  bool keep_dims = false;

  static Request From(const internal::Key& key);

  [[nodiscard]] RawWords shape() const& noexcept { return RawWords(words); }
  void shape() const&& = delete;

  // Returns the key, which points into `words`. Throws Error(kInvalidArgument) if the request is
  // not valid.
  [[nodiscard]] internal::Key key() const&;
  void key() const&& = delete;

  friend bool operator==(const Request&, const Request&) = default;
};

}  // namespace shapecache::text
