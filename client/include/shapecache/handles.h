// Handles to interned shapes and TAD packs.
//
// A handle's bytes never change or vanish while it, or a copy of it, lives: not on eviction, Clear,
// fork(), the Client's destruction or the daemon's death. Copies are cheap and share one hold. Any
// thread may read, copy or destroy a handle, under the rules of std::shared_ptr.
//
// Spans live as long as their handle, so they cannot be taken from a temporary one.
#pragma once

#include <compare>
#include <cstdint>
#include <iosfwd>
#include <span>
#include <utility>
#include <vector>

#include "shapecache/export.h"
#include "shapecache/id.h"

namespace shapecache {

class Client;

namespace internal {
struct Hold;
struct Record;
class HandleFactory;

// A ShapeRef's parts, small enough to be returned in registers.
struct ShapeRefParts {
  const int64_t* words;
  Hold* hold;
};
}  // namespace internal

// An interned shape. For queries beyond its words, make a Shape from it.
class SHAPECACHE_EXPORT ShapeRef {
 public:
  // An empty handle, like one that was moved from. It has no words.
  ShapeRef() = default;
  ShapeRef(const ShapeRef& other) noexcept;
  ShapeRef(ShapeRef&& other) noexcept
      : words_(std::exchange(other.words_, {})), hold_(std::exchange(other.hold_, nullptr)) {}
  ShapeRef& operator=(ShapeRef other) noexcept {
    std::swap(words_, other.words_);
    std::swap(hold_, other.hold_);
    return *this;
  }
  ~ShapeRef() {
    if (hold_ != nullptr) Release(hold_);
  }

  explicit operator bool() const noexcept { return hold_ != nullptr; }

  // libnd4j's shapeInfo.
  [[nodiscard]] std::span<const int64_t> words() const& noexcept { return words_; }
  void words() const&& = delete;

  [[nodiscard]] Id id() const;

  // False for a private copy, made because the pool could not answer.
  [[nodiscard]] bool is_shared() const noexcept;

  // By contents.
  bool operator==(const ShapeRef& other) const noexcept;
  std::strong_ordering operator<=>(const ShapeRef& other) const noexcept;

 private:
  friend class Client;
  friend class internal::HandleFactory;

  ShapeRef(std::span<const int64_t> words, internal::Hold* hold) noexcept
      : words_(words), hold_(hold) {}
  SHAPECACHE_NO_PLT static void Release(internal::Hold* hold) noexcept;

  std::span<const int64_t> words_;
  internal::Hold* hold_ = nullptr;
};

// An interned TAD pack: the sub-tensors of one shape along some axes.
class SHAPECACHE_EXPORT TadRef {
 public:
  // An empty handle, like one that was moved from. All its lists are empty.
  TadRef() = default;

  explicit operator bool() const noexcept { return static_cast<bool>(shape_); }

  // The shape of each sub-tensor. A copy of it keeps the whole pack held.
  [[nodiscard]] const ShapeRef& shape() const& noexcept { return shape_; }
  [[nodiscard]] ShapeRef shape() const&& noexcept { return shape_; }

  // Where each sub-tensor starts, in elements.
  [[nodiscard]] std::span<const int64_t> offsets() const& noexcept;
  void offsets() const&& = delete;

  // The axes inside a sub-tensor: non-negative, ascending and distinct.
  [[nodiscard]] std::span<const int64_t> dims() const& noexcept;
  void dims() const&& = delete;

  // The words of the shape that was split.
  [[nodiscard]] std::span<const int64_t> input_words() const& noexcept;
  void input_words() const&& = delete;

  // The table in closed form. Write i in the mixed radix of the extents, last digit fastest: offset
  // i is the sum of each digit times its stride. Unit axes are dropped and contiguous ones merged.
  // There is at least one axis, and the product of the extents is count().
  [[nodiscard]] std::vector<int64_t> outer_extents() const;
  [[nodiscard]] std::vector<int64_t> outer_strides() const;

  [[nodiscard]] int64_t count() const noexcept;
  [[nodiscard]] bool keep_dims() const noexcept;
  [[nodiscard]] Id id() const;
  [[nodiscard]] bool is_shared() const noexcept { return shape_.is_shared(); }

  // By key: the input's words, the dims and keep_dims.
  bool operator==(const TadRef& other) const noexcept;
  std::strong_ordering operator<=>(const TadRef& other) const noexcept;

 private:
  friend class internal::HandleFactory;

  TadRef(ShapeRef shape, const internal::Record* pack) noexcept
      : shape_(std::move(shape)), pack_(pack) {}

  ShapeRef shape_;  // Owns the hold on the pack.
  const internal::Record* pack_ = nullptr;
};

SHAPECACHE_EXPORT std::ostream& operator<<(std::ostream& out, const ShapeRef& shape);
SHAPECACHE_EXPORT std::ostream& operator<<(std::ostream& out, const TadRef& pack);

}  // namespace shapecache
