#include "client/cli/replay/check.h"

#include <algorithm>
#include <vector>

#include "core/shape/tad_plan.h"
#include "shapecache/shape.h"

namespace shapecache::cli {
namespace {

// Counts through the indexes of the axes outside the sub-tensor like an odometer, last one fastest.
bool AreOffsetsRight(const Shape& shape, internal::AxisSet inside,
                     std::span<const int64_t> offsets) {
  struct Wheel {
    int64_t extent = 0;
    int64_t stride = 0;
    int64_t index = 0;
  };
  std::vector<Wheel> wheels;
  size_t count = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if ((inside >> axis & 1) != 0) continue;
    wheels.push_back({shape.extents()[axis], shape.is_empty() ? 0 : shape.strides()[axis]});
    count *= shape.extents()[axis];
  }
  if (offsets.size() != count) return false;

  int64_t expected = 0;
  for (const int64_t offset : offsets) {
    if (offset != expected) return false;
    for (Wheel& wheel : wheels) {
      if (++wheel.index < wheel.extent) {
        expected += wheel.stride;
        break;
      }
      expected -= (wheel.extent - 1) * wheel.stride;
      wheel.index = 0;
    }
  }
  return true;
}

}  // namespace

bool IsRight(const text::Request& request, const Answer& answer) {
  if (!request.dims) return std::ranges::equal(answer.words, request.words);
  const internal::Key key = request.key();
  return std::ranges::equal(answer.words, internal::PlanTad(key).words) &&
         std::ranges::equal(answer.dims, internal::DimsOf(key.axes)) &&
         AreOffsetsRight(Shape(request.shape()), key.axes, answer.offsets);
}

}  // namespace shapecache::cli
