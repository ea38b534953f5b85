// Handles to interned shapes and TAD packs.
//
// A handle's bytes stay valid and unchanged while it or a copy of it lives, even across eviction, a
// clear of the pool, fork(), the Client's destruction or the daemon's death. Copies are cheap,
// since they share one reference count. Any thread may read, copy or destroy a handle, under the
// rules of std::shared_ptr.
//
// A span is valid only while its handle lives, so the getters that return one are deleted for
// temporary handles.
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
  // Makes an empty handle, which has no words. A handle that was moved from is empty too.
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

  // Returns the shape as a libnd4j shapeInfo array.
  [[nodiscard]] std::span<const int64_t> words() const& noexcept { return words_; }
  void words() const&& = delete;

  [[nodiscard]] Id id() const;

  // Returns true if the shape came from the pool, and false if it is a private copy in this
  // process's own memory.
  [[nodiscard]] bool is_shared() const noexcept;

  // These compare the words, not their addresses.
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

// An interned TAD ("tensor along dimension") pack. It splits a shape into sub-tensors along some
// axes, and has their shape and the offset of each.
class SHAPECACHE_EXPORT TadRef {
 public:
  // Makes an empty handle, whose lists are all empty. A handle that was moved from is empty too.
  TadRef() = default;

  explicit operator bool() const noexcept { return static_cast<bool>(shape_); }

  // Returns the shape of each sub-tensor. A copy of this ShapeRef keeps the whole pack in memory.
  [[nodiscard]] const ShapeRef& shape() const& noexcept { return shape_; }
  [[nodiscard]] ShapeRef shape() const&& noexcept { return shape_; }

  // Returns the offset at which each sub-tensor starts, in elements.
  [[nodiscard]] std::span<const int64_t> offsets() const& noexcept;
  void offsets() const&& = delete;

  // Returns the axes that are inside a sub-tensor. They are non-negative, ascending and distinct.
  [[nodiscard]] std::span<const int64_t> dims() const& noexcept;
  void dims() const&& = delete;

  // Returns the words of the shape that was split into sub-tensors.
  [[nodiscard]] std::span<const int64_t> input_words() const& noexcept;
  void input_words() const&& = delete;

  // These give a formula for the offsets. Think of nested loops over the extents, the last one
  // innermost: each offset in turn is the sum of every loop index times its stride. The loops are
  // the input's axes outside dims(), with those of extent 1 dropped and contiguous ones merged.
  // There is at least one, and the product of the extents is count().
  [[nodiscard]] std::vector<int64_t> outer_extents() const;
  [[nodiscard]] std::vector<int64_t> outer_strides() const;

  // Returns the number of sub-tensors.
  [[nodiscard]] int64_t count() const noexcept;
  [[nodiscard]] bool keep_dims() const noexcept;
  [[nodiscard]] Id id() const;
  [[nodiscard]] bool is_shared() const noexcept { return shape_.is_shared(); }

  // These compare what was requested: the input's words, the dims and keep_dims.
  bool operator==(const TadRef& other) const noexcept;
  std::strong_ordering operator<=>(const TadRef& other) const noexcept;

 private:
  friend class internal::HandleFactory;

  TadRef(ShapeRef shape, const internal::Record* pack) noexcept
      : shape_(std::move(shape)), pack_(pack) {}

  ShapeRef shape_;  // Keeps the whole pack in memory, not only its shape.
  const internal::Record* pack_ = nullptr;
};

SHAPECACHE_EXPORT std::ostream& operator<<(std::ostream& out, const ShapeRef& shape);
SHAPECACHE_EXPORT std::ostream& operator<<(std::ostream& out, const TadRef& pack);

}  // namespace shapecache
