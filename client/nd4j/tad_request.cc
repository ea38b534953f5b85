#include "client/nd4j/tad_request.h"

#include <cstring>
#include <tuple>

#include "core/shape/layout.h"

namespace shapecache::nd4j {

bool TadRequest::operator<(const TadRequest& other) const noexcept {
  const std::tuple head(axes, keep_dims, words.size());
  const std::tuple other_head(other.axes, other.keep_dims, other.words.size());
  if (head != other_head) return head < other_head;
  return std::memcmp(words.data(), other.words.data(), words.size_bytes()) < 0;
}

std::optional<TadRequest> ReadRequest(const int64_t* words, std::span<const int> dims,
                                      bool keep_dims) noexcept {
  const int64_t rank = words[0];
  if (rank < 1 || rank > internal::kMaxRank) return std::nullopt;
  TadRequest request{.words = {words, internal::WordCount(rank)}, .keep_dims = keep_dims};
  const internal::Layout layout = internal::Decode(request.words);
  if (layout.empty()) return std::nullopt;

  for (const int dim : dims) {
    const int64_t axis = dim < 0 ? dim + rank : dim;
    if (axis >= 0 && axis < rank) request.axes |= uint32_t{1} << axis;  // It ignores any other.
  }
  if (request.axes == (uint64_t{1} << rank) - 1) request.axes = 0;
  // For a sub-tensor with a stride below 1, libnd4j has rules of its own for the ews and the order.
  for (int64_t axis = 0; axis < rank; ++axis) {
    const bool inside = (request.axes >> axis & 1) != 0;
    if (inside && layout.extents[axis] > 1 && layout.strides[axis] < 1) return std::nullopt;
  }
  return request;
}

}  // namespace shapecache::nd4j
