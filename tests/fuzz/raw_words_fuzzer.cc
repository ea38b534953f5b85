// Any words are either refused, or safe to query, derive from, split into TADs and reshape. Small
// shapes are compared with the naive calculations.
#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "core/shape/tad_plan.h"
#include "shapecache/shape.h"
#include "tests/fuzz/require.h"
#include "tests/support/naive_tad.h"

namespace shapecache::test {
namespace {

constexpr int64_t kMaxNaive = 2048;  // Elements.

// Turns bytes into integers, favouring small ones and those near a power of two.
class Input {
 public:
  explicit Input(std::span<const uint8_t> bytes) : bytes_(bytes) {}

  uint8_t Byte() {
    if (bytes_.empty()) return 0;
    const uint8_t byte = bytes_.front();
    bytes_ = bytes_.subspan(1);
    return byte;
  }

  // A count, then that many integers.
  std::vector<int64_t> List() {
    std::vector<int64_t> list(Byte() % (internal::kMaxWords + 4));
    for (int64_t& value : list) value = Integer();
    return list;
  }

 private:
  int64_t Integer() {
    const auto tag = static_cast<int8_t>(Byte());
    if (tag > -120) return tag;
    uint64_t bits = 0;
    if (tag == -128) {
      for (int i = 0; i < 8; ++i) bits = bits << 8 | Byte();
    } else {
      const uint8_t power = Byte();
      bits = (uint64_t{1} << power % 64) + (tag + 124);
      if (power >= 128) bits = -bits;
    }
    return static_cast<int64_t>(bits);
  }

  std::span<const uint8_t> bytes_;
};

// Nothing if the call is refused. Any other exception is a finding.
template <typename Call>
auto Try(Call call) -> std::optional<decltype(call())> {
  try {
    return call();
  } catch (const Error& error) {
    Require(error.code() == ErrorCode::kInvalidArgument, "bad input is an invalid argument");
    return std::nullopt;
  }
}

void RequireCanonical(const std::optional<Shape>& built) {
  if (!built || (built->extras() & 1) != 0) return;
  Require(Shape(RawWords(*built)).Canonical() == *built, "built words are valid and canonical");
}

void CheckBuilders(const Shape& shape, Int64s list) {
  Require(shape.is_empty() == (shape.length() == 0), "only an empty shape has no elements");
  Require(!shape.ToString().empty() && shape.id() != Id(), "a shape has a name and an id");
  Try([&] { return shape.allocation_length(); });
  RequireCanonical(shape.Canonical());
  RequireCanonical(shape.WithOrder(Order::kF));
  RequireCanonical(shape.WithDType(DType::kUint16, Strides::kDense));
  RequireCanonical(Try([&] { return shape.SubArray(list); }));
  RequireCanonical(Try([&] { return Shape::Strided(DType::kBool, shape.extents(), list); }));
  RequireCanonical(Try([&] { return Shape::Padded(DType::kBool, shape.extents(), list).shape; }));
}

void CheckTad(const Shape& shape, Int64s dims, bool keep_dims) {
  const auto key = Try([&] { return internal::TadKey(shape, dims, keep_dims); });
  if (!key) return;
  internal::ValidateKey(*key);
  const internal::TadPlan plan = internal::PlanTad(*key);
  internal::ValidateKey({.words = plan.words});
  if (plan.count > kMaxNaive || Shape(RawWords(plan.words)).length() > kMaxNaive) return;
  std::vector<int64_t> offsets(plan.count);
  internal::FillOffsets(plan.outer, offsets);
  const NaivePack naive = NaiveTad(shape, dims, keep_dims);
  Require(plan.words == naive.words && offsets == naive.offsets, "a pack equals the naive one");
}

void CheckReshape(const Shape& shape, Int64s extents, Order order) {
  const auto result = Try([&] { return shape.Reshape(extents, order); });
  if (!result) return;
  const Shape& to = result->shape;
  RequireCanonical(to);
  Require(to.length() == shape.length(), "a reshape keeps the length");
  if (shape.is_empty() || shape.length() > kMaxNaive) return;
  Require(result->needs_copy ? !NaiveViewExists(shape, to.extents(), order)
                             : NaiveOffsets(to.extents(), to.strides(), order) ==
                                   NaiveOffsets(shape.extents(), shape.strides(), order),
          "a reshape is a view of the same elements wherever one exists");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Input input({data, size});
  const uint8_t options = input.Byte();
  const std::vector<int64_t> words = input.List();
  const std::vector<int64_t> dims = input.List();
  const std::vector<int64_t> extents = input.List();

  const int status = CheckLayout(RawWords(words));
  const auto shape = Try([&] { return Shape(RawWords(words)); });
  if (!shape) return 0;
  Require(status != layout_status::kIncorrectRank, "a valid shape has a correct rank");
  Require(std::ranges::equal(shape->words(), words), "raw words are kept as given");
  CheckBuilders(*shape, dims);
  CheckTad(*shape, dims, (options & 1) != 0);
  CheckReshape(*shape, extents, (options & 2) != 0 ? Order::kF : Order::kC);
  return 0;
}

}  // namespace shapecache::test
