// What a Shape says about itself.
#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>

#include "core/shape/dtype_table.h"
#include "core/shape/layout.h"
#include "core/shape/refuse.h"
#include "shapecache/shape.h"

namespace shapecache {

using internal::Decode;

namespace {

// Whether, going outwards over non-unit axes, a stride is below the inner stride times its extent.
bool HasShortStride(const internal::Layout& layout) {
  std::optional<__int128_t> inner_span;
  for (size_t step = 0; step < layout.rank(); ++step) {
    const size_t axis = internal::AxisFromInside(step, layout.rank(), layout.order);
    if (layout.extents[axis] == 1) continue;
    if (inner_span && layout.strides[axis] < *inner_span) return true;
    inner_span = __int128_t{layout.strides[axis]} * layout.extents[axis];
  }
  return false;
}

}  // namespace

std::span<const int64_t> Shape::extents() const noexcept { return Decode(words()).extents; }
std::span<const int64_t> Shape::strides() const noexcept { return Decode(words()).strides; }
DType Shape::dtype() const noexcept { return internal::FindDType(extras())->dtype; }
Order Shape::order() const noexcept { return Decode(words()).order; }
int64_t Shape::extras() const noexcept { return Decode(words()).extras; }
int64_t Shape::ews() const noexcept { return words()[size_ - 2]; }
bool Shape::is_empty() const noexcept { return Decode(words()).empty(); }
bool Shape::is_contiguous() const noexcept { return internal::Ews(Decode(words())) == 1; }
Id Shape::id() const { return internal::IdOf({.words = words()}); }

int64_t Shape::length() const noexcept {
  if (is_empty()) return 0;
  return std::accumulate(extents().begin(), extents().end(), int64_t{1}, std::multiplies());
}

int64_t Shape::allocation_length() const {
  if (is_empty()) return 0;
  const int64_t reach = internal::ValidateReach(extents(), strides());
  if (reach == std::numeric_limits<int64_t>::max()) {
    internal::Refuse("the allocation length of ", ToString(), " overflows int64");
  }
  return reach + 1;
}

bool Shape::operator==(const Shape& other) const noexcept {
  return std::ranges::equal(words(), other.words());
}

std::strong_ordering Shape::operator<=>(const Shape& other) const noexcept {
  return std::lexicographical_compare_three_way(words().begin(), words().end(),
                                                other.words().begin(), other.words().end());
}

int CheckLayout(RawWords shape) noexcept {
  const internal::Words words = shape.words();
  if (!internal::HasValidRankAndLength(words)) return layout_status::kIncorrectRank;
  const internal::Layout layout = Decode(words);
  const int64_t ews = words[words.size() - 2];
  int status = layout_status::kOk;
  if (HasShortStride(layout)) status |= layout_status::kIncorrectStrides;
  if (ews > 0 && ews != internal::Ews(layout)) status |= layout_status::kIncorrectEws;
  return status;
}

}  // namespace shapecache
