#include <algorithm>

#include <gmock/gmock.h>

#include "core/shape/refuse.h"
#include "shapecache/shape.h"
#include "tests/support/naive_tad.h"
#include "tests/unit/shape/refusal.h"

namespace shapecache::test {
namespace {

using testing::ElementsAre;

constexpr int64_t kViewExtras = 8192 | flags::kCopyOffsetInput0;

// The prime factors of `length`, dealt out to one to five axes.
std::vector<int64_t> RandomExtents(int64_t length, std::mt19937_64& random) {
  std::vector<int64_t> extents(1 + random() % 5, 1);
  for (int64_t factor = 2; length > 1; ++factor) {
    for (; length % factor == 0; length /= factor) extents[random() % extents.size()] *= factor;
  }
  return extents;
}

TEST(Reshape, IsAViewOfTheSameElementsWhereverOneExists) {
  std::mt19937_64 random(3);
  int views = 0;
  int copies = 0;
  for (int round = 0; round < 20000; ++round) {
    const Shape from = RandomShape(random);
    if (from.is_empty()) continue;
    const std::vector<int64_t> extents = RandomExtents(from.length(), random);
    std::vector<int64_t> wanted = extents;
    if (round % 3 == 0) wanted[random() % wanted.size()] = -1;
    const Order order = round % 2 == 0 ? Order::kC : Order::kF;
    SCOPED_TRACE(internal::Concat(from, " to ", internal::List{wanted}, " in order ", order));

    const auto [to, needs_copy] = from.Reshape(wanted, order);

    ASSERT_EQ(needs_copy, !NaiveViewExists(from, extents, order));
    if (needs_copy) {
      ++copies;
      ASSERT_EQ(to, Shape::Dense(from.dtype(), extents, order).WithFlags(flags::kNeedsCopy));
    } else {
      ++views;
      ASSERT_EQ(to, Shape::Strided(from.dtype(), extents, to.strides(), order)
                        .WithFlags(flags::kCopyOffsetInput0));
      ASSERT_EQ(NaiveOffsets(extents, to.strides(), order),
                NaiveOffsets(from.extents(), from.strides(), order));
    }
  }
  EXPECT_GT(std::min(views, copies), 5000);
}

TEST(Reshape, AUnitAxisFollowsItsInnerNeighbour) {
  const Shape from = Shape::Strided(DType::kFloat32, {6}, {2}).AsView();
  EXPECT_THAT(from.Reshape({1, 2, 1, 3, 1}).shape.words(),
              ElementsAre(5, 1, 2, 1, 3, 1, 12, 6, 6, 2, 1, kViewExtras, 2, 99));
  EXPECT_THAT(from.Reshape({1, 6, 1}, Order::kF).shape.strides(), ElementsAre(1, 2, 12));
  EXPECT_THAT(Shape::Dense(DType::kFloat32, {1, 1}, Order::kF).Reshape({}).shape.words(),
              ElementsAre(0, 0, 1, kViewExtras, 1, 99));
}

TEST(Reshape, TheOrderDefaultsToTheInputsAndMayBeAMarker) {
  const Shape from = Shape::Dense(DType::kFloat32, {2, 3}, Order::kF);
  EXPECT_EQ(from.Reshape({6}).shape.order(), Order::kF);
  EXPECT_FALSE(from.Reshape({6}, static_cast<Order>(-102)).needs_copy);
  EXPECT_TRUE(from.Reshape({6}, static_cast<Order>(-99)).needs_copy);
  EXPECT_REFUSED(from.Reshape({6}, static_cast<Order>(1)), "order 1");
}

TEST(Reshape, AnEmptyInputHasLengthZero) {
  for (const Shape& from :
       {Shape::Dense(DType::kFloat32, {0, 3}), Shape::Empty(DType::kFloat32, {2, 3})}) {
    const auto [to, needs_copy] = from.Reshape({-1, 5});
    EXPECT_THAT(to.words(), ElementsAre(2, 0, 5, 0, 0, 8200, 1, 99));
    EXPECT_FALSE(needs_copy);
    EXPECT_REFUSED(from.Reshape({6}), "from 0 to 6");
    EXPECT_REFUSED(from.Reshape({0, -1}), "ambiguous");
  }
}

TEST(Reshape, ARefusalNamesItsCause) {
  const Shape from = Shape::Dense(DType::kFloat32, {2, 3});
  EXPECT_REFUSED(from.Reshape({7}),
                 "cannot reshape [2, 3] to [7]: the element count would change from 6 to 7");
  EXPECT_REFUSED(from.Reshape({-1, -1}), "only one extent may be -1");
  EXPECT_REFUSED(from.Reshape({-2, -3}), "negative extent -2");
  EXPECT_REFUSED(from.Reshape({-1, 4}), "6 is not divisible by 4");
  EXPECT_REFUSED(from.Reshape({int64_t{1} << 62, 4, -1}), "overflows");
  EXPECT_REFUSED(from.Reshape(std::vector<int64_t>(33, 1)), "rank 33");
  EXPECT_REFUSED(Shape::Strided(DType::kFloat32, {2}, {int64_t{1} << 62}).Reshape({1, 2}),
                 "overflows");
}

}  // namespace
}  // namespace shapecache::test
