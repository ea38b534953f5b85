// Keys, which identify the entries of a cache. An entry is a shape or a TAD pack. A TAD ("tensor
// along dimension") is the sub-tensor that spans some of an array's axes, which are called its
// dims. A pack has the shape of those sub-tensors, and the offset at which each one starts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "shapecache/arguments.h"
#include "shapecache/id.h"

namespace shapecache::internal {

using Words = std::span<const int64_t>;

inline constexpr int64_t kMaxRank = 32;
inline constexpr size_t kMinWords = 4;
inline constexpr size_t kMaxWords = 2 * kMaxRank + 4;
// ND4J passes this as the only dim to mean all axes.
inline constexpr int64_t kWholeArray = 2147483647;

// The first three values are hashed into ids, so they must never change.
enum class Kind : uint8_t {
  kShape = 0,
  kTad = 1,
  kTadKeepDims = 2,
  kTable = 3,  // An offset table that packs share. Only a cache itself looks one up.
};

// Normalised dims: bit `i` is set if axis `i` stays inside the sub-tensor.
using AxisSet = uint32_t;

// A shape's key is its shapeInfo words. A pack's key is the words of the whole array, and the dims
// in `axes`. A Key does not own its words.
struct Key {
  Kind kind = Kind::kShape;
  Words words;
  AxisSet axes = 0;

  [[nodiscard]] constexpr bool is_tad() const noexcept {
    return kind == Kind::kTad || kind == Kind::kTadKeepDims;
  }
};

// Converts dims to a set. Negative ones count from the end, and an empty list means all axes.
// Returns nothing if `rank` or an axis is out of range. It is inline because every TAD hit calls
// it.
constexpr std::optional<AxisSet> TryNormalizeDims(int64_t rank, Words dims) noexcept {
  if (rank < 0 || rank > kMaxRank) return std::nullopt;
  if (dims.empty() || (dims.size() == 1 && dims[0] == kWholeArray)) {
    return static_cast<AxisSet>((uint64_t{1} << rank) - 1);
  }
  AxisSet axes = 0;
  for (const int64_t dim : dims) {
    const int64_t axis = dim < 0 ? dim + rank : dim;
    if (axis < 0 || axis >= rank) return std::nullopt;
    axes |= AxisSet{1} << axis;
  }
  return axes;
}

// Returns the key of a TAD request, or nothing if its rank or dims are out of range. The other
// words are not validated, so use the key only for a lookup.
constexpr std::optional<Key> TryTadKey(Words words, Words dims, bool keep_dims) noexcept {
  const std::optional<AxisSet> axes =
      words.empty() ? std::nullopt : TryNormalizeDims(words[0], dims);
  if (!axes) return std::nullopt;
  return Key{keep_dims ? Kind::kTadKeepDims : Kind::kTad, words, *axes};
}

// These two make a valid key, or throw Error(kInvalidArgument) with the cause. Neither allocates
// unless it throws. TadKey also refuses a table over kMaxTadCount.
Key ShapeKey(RawWords shape);
Key TadKey(RawWords shape, Int64s dims, bool keep_dims);

// Checks a key from an untrusted peer. Throws Error(kInvalidArgument) unless ShapeKey or TadKey
// could have returned it.
void ValidateKey(const Key& key);

// Returns the axes in the set, in ascending order.
std::vector<int64_t> DimsOf(AxisSet axes);

Id IdOf(const Key& key);

// Returns the key as a line of a key file, without the newline.
std::string FormatKeyLine(const Key& key);

}  // namespace shapecache::internal
