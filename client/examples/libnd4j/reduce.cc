// A reduction kernel in libnd4j's manner: it sees raw shapeInfo and offset pointers, and no more.
#include <array>
#include <iostream>
#include <numeric>
#include <vector>

#include "native_ops.h"

namespace {

// Sums the sub-tensor at `x`, from `axis` inwards.
float Sum(const float* x, const sd::LongType* shape_info, sd::LongType axis = 0) {
  const sd::LongType rank = shape_info[0];
  if (axis == rank) return *x;
  const sd::LongType extent = shape_info[1 + axis];
  const sd::LongType stride = shape_info[1 + rank + axis];
  float sum = 0;
  for (sd::LongType i = 0; i < extent; ++i) sum += Sum(x + i * stride, shape_info, axis + 1);
  return sum;
}

// One sum for each sub-tensor of the pack.
std::vector<float> ReduceSum(const float* x, OpaqueTadPack* pack) {
  const sd::LongType* const tad_shape_info = getPrimaryShapeInfo(pack);
  const sd::LongType* const offsets = getPrimaryOffsets(pack);
  std::vector<float> z(getNumberOfTads(pack));
  for (size_t i = 0; i < z.size(); ++i) z[i] = Sum(x + offsets[i], tad_shape_info);
  return z;
}

int ReportFailure() {
  std::cerr << lastErrorMessage() << '\n';
  return 1;
}

}  // namespace

int main() {
  std::array<float, 24> x;
  std::iota(x.begin(), x.end(), 0.0F);
  std::array<sd::LongType, 3> shape = {2, 3, 4};
  std::array<sd::LongType, 3> strides = {12, 4, 1};
  std::array<sd::LongType, 2> dimensions = {0, 2};

  OpaqueConstantShapeBuffer buffer =
      shapeBufferEx(3, shape.data(), strides.data(), sd::DataType::kFloat32, 'c', 1, 0);
  if (buffer == nullptr) return ReportFailure();
  auto* shape_info = static_cast<sd::LongType*>(getConstantShapeBufferPrimary(buffer));
  OpaqueTadPack* pack = tadOnlyShapeInfo(shape_info, dimensions.data(), dimensions.size());
  if (pack == nullptr) return ReportFailure();

  std::cout << "sums along {0, 2}:";
  for (const float sum : ReduceSum(x.data(), pack)) std::cout << ' ' << sum;
  std::cout << "\npool: " << getShapeCachedEntries() << " shapes, " << getTADCachedEntries()
            << " TAD pack\n";
}
