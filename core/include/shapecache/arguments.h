// Non-owning argument types. Like std::string_view, they must not outlive what they refer to.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>

namespace shapecache {

// Extents, strides or axes: a braced list, or any contiguous range of int64_t.
class Int64s : public std::span<const int64_t> {
 public:
  // NOLINTBEGIN(google-explicit-constructor): conversion is this type's job.
  constexpr Int64s() noexcept = default;
  constexpr Int64s(std::initializer_list<int64_t> list) noexcept
      : span(list.begin(), list.size()) {}
  template <std::convertible_to<std::span<const int64_t>> Range>
  constexpr Int64s(const Range& range) noexcept : span(range) {}
  // NOLINTEND(google-explicit-constructor)
};

// A shape as libnd4j's shapeInfo words, not yet validated. A Shape or a ShapeRef converts to it.
class RawWords {
 public:
  constexpr RawWords(const int64_t* words, size_t length) noexcept : words_(words, length) {}
  // This overload takes libnd4j's LongType, which is `long long`. That is a different type from
  // int64_t, with the same representation.
  RawWords(const long long* words, size_t length) noexcept  // NOLINT(google-runtime-int)
      : words_(reinterpret_cast<const int64_t*>(words), length) {}
  constexpr explicit RawWords(Int64s words) noexcept : words_(words) {}

  template <typename T>
    requires requires(const T& shape) {
      { shape.words() } -> std::same_as<std::span<const int64_t>>;
    }
  constexpr RawWords(const T& shape) noexcept  // NOLINT(google-explicit-constructor)
      : words_(shape.words()) {}

  [[nodiscard]] constexpr std::span<const int64_t> words() const noexcept { return words_; }

 private:
  std::span<const int64_t> words_;
};

}  // namespace shapecache
