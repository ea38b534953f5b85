// A softmax along each axis of a permuted, sliced and reversed array. The kernel knows nothing of
// the layout but what the library tells it, and the result is checked against plain indexing.
#include <algorithm>
#include <array>
#include <cmath>
#include <iostream>
#include <limits>
#include <vector>

#include <shapecache/client.h>

namespace {

using shapecache::Client;
using shapecache::DType;
using shapecache::Shape;
using shapecache::TadRef;

// `in` and `out` point at element [0, 0, ...] of two arrays with the same extents.
void Softmax(const Client& client, const double* in, const Shape& in_shape, double* out,
             const Shape& out_shape, int64_t axis) {
  const TadRef in_rows = client.GetOrCreateTad(in_shape, {axis});
  const TadRef out_rows = client.GetOrCreateTad(out_shape, {axis});
  const int64_t length = Shape(in_rows.shape()).length();
  const int64_t in_step = Shape(in_rows.shape()).strides()[0];
  const int64_t out_step = Shape(out_rows.shape()).strides()[0];
  for (int64_t row = 0; row < in_rows.count(); ++row) {
    const double* x = in + in_rows.offsets()[row];
    double* y = out + out_rows.offsets()[row];
    double largest = -std::numeric_limits<double>::infinity();
    double sum = 0;
    for (int64_t i = 0; i < length; ++i) largest = std::max(largest, x[i * in_step]);
    for (int64_t i = 0; i < length; ++i) {
      y[i * out_step] = std::exp(x[i * in_step] - largest);
      sum += y[i * out_step];
    }
    for (int64_t i = 0; i < length; ++i) y[i * out_step] /= sum;
  }
}

using Index = std::array<int64_t, 3>;
constexpr Index kViewExtents = {2, 4, 3};

// The view's element, by plain indexing of the [4, 3, 5] array.
double Element(const std::vector<double>& data, Index index) {
  return data[index[1] * 15 + (2 - index[2]) * 5 + 1 + 2 * index[0]];
}

double DirectSoftmax(const std::vector<double>& data, Index index, int64_t axis) {
  const double own = std::exp(Element(data, index));
  double sum = 0;
  for (index[axis] = 0; index[axis] < kViewExtents[axis]; ++index[axis]) {
    sum += std::exp(Element(data, index));
  }
  return own / sum;
}

}  // namespace

int main() {
  const Client client = Client::Connect();
  const Shape array = Shape::Dense(DType::kFloat64, {4, 3, 5});
  std::vector<double> data(array.length());
  for (size_t i = 0; i < data.size(); ++i) data[i] = std::sin(i);

  // In NumPy: array.transpose(2, 0, 1)[1::2, :, ::-1]
  const auto [sliced, slice_offset] = array.Permute({2, 0, 1}).Slice(0, 1, std::nullopt, 2);
  const auto [view, reverse_offset] = sliced.Slice(2, std::nullopt, std::nullopt, -1);
  const Shape dense = Shape::Dense(view.dtype(), view.extents());
  std::vector<double> result(dense.length());

  for (int64_t axis = 0; axis < view.rank(); ++axis) {
    Softmax(client, &data[slice_offset + reverse_offset], view, result.data(), dense, axis);
    bool right = true;
    for (int64_t i = 0; i < dense.length(); ++i) {
      right &= std::abs(result[i] - DirectSoftmax(data, {i / 12, i / 3 % 4, i % 3}, axis)) < 1e-12;
    }
    std::cout << "axis " << axis << (right ? ": right\n" : ": WRONG\n");
  }
}
