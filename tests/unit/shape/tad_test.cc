// Keys, ids and TAD packs.
#include <array>

#include <gmock/gmock.h>

#include "core/shape/refuse.h"
#include "core/shape/tad_plan.h"
#include "tests/support/naive_tad.h"
#include "tests/unit/shape/refusal.h"

namespace shapecache::test {
namespace {

using internal::Key;
using internal::Kind;
using internal::OuterAxis;
using internal::PlanTad;
using internal::TadKey;
using testing::ElementsAre;
using testing::FieldsAre;
using Integers = std::vector<int64_t>;

Shape Dense(Int64s extents) { return Shape::Dense(DType::kFloat32, extents); }

// Also checks that nothing is written beside the table.
Integers Fill(std::span<const OuterAxis> outer, int64_t count) {
  constexpr int64_t kGuard = -12345;
  Integers padded(count + 2, kGuard);
  internal::FillOffsets(outer, std::span(padded).subspan(1, count));
  EXPECT_TRUE(padded.front() == kGuard && padded.back() == kGuard);
  return {padded.begin() + 1, padded.end() - 1};
}

TEST(Tad, EqualsTheNaiveCalculation) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 20000; ++round) {
    const Shape shape = RandomShape(random);
    const Integers dims = RandomDims(shape.rank(), random);
    const bool keep_dims = round % 2 == 0;
    const Key key = TadKey(shape, dims, keep_dims);
    const internal::TadPlan plan = PlanTad(key);
    const NaivePack naive = NaiveTad(shape, dims, keep_dims);
    ASSERT_TRUE(plan.words == naive.words && Fill(plan.outer, plan.count) == naive.offsets &&
                internal::DimsOf(key.axes) == naive.dims)
        << shape << " along " << internal::List{dims} << ", keep_dims " << keep_dims;
  }
}

TEST(Tad, TablesOfManyTilesEqualTheNaiveCalculation) {
  constexpr std::array<int64_t, 12> kExtents = {2,   3,   5,   7,    31,   32,
                                                341, 512, 513, 1024, 1025, 2500};
  std::mt19937_64 random(2);
  for (int round = 0; round < 400; ++round) {
    std::vector<OuterAxis> outer;
    Integers extents;
    Integers strides;
    int64_t count = 1;
    for (int axis = 0; axis < 6; ++axis) {
      const int64_t extent = kExtents[random() % kExtents.size()];
      if (count * extent > 30000) continue;
      count *= extent;
      extents.push_back(extent);
      strides.push_back(static_cast<int64_t>(random() >> 24) - (int64_t{1} << 39));
      outer.push_back({extent, strides.back()});
    }
    ASSERT_TRUE(Fill(outer, count) == NaiveOffsets(extents, strides, Order::kC))
        << internal::List{extents};
  }
}

TEST(Tad, OuterAxesAreMergedSoThatPacksCanShareATable) {
  const auto outer = [](const Shape& shape, Int64s dims) {
    return PlanTad(TadKey(shape, dims, false)).outer;
  };
  EXPECT_THAT(outer(Dense({2, 1, 3, 4}), {3}), ElementsAre(FieldsAre(6, 4)));
  EXPECT_THAT(outer(Dense({2, 3, 4, 5}), {1}), ElementsAre(FieldsAre(2, 60), FieldsAre(20, 1)));
  EXPECT_THAT(outer(Dense({1, 3}), {1}), ElementsAre(FieldsAre(1, 0)));
  EXPECT_THAT(outer(Dense({2, 3, 0}), {2}), ElementsAre(FieldsAre(6, 0)));
}

TEST(Tad, KeepDimsLeavesUnitAxesWithTheirStrides) {
  EXPECT_THAT(PlanTad(TadKey(Dense({2, 3, 4}).AsView(), {0}, true)).words,
              ElementsAre(3, 2, 1, 1, 12, 4, 1, 8192, 12, 99));
}

TEST(Tad, AScalarKeepsItsFourWordsAndAcceptsNoAxis) {
  const Integers scalar = {0, 8192 | flags::kView, 1, 99};
  EXPECT_THAT(PlanTad(TadKey(RawWords(scalar), {internal::kWholeArray}, false)).words,
              ElementsAre(0, 8192, 1, 99));
  EXPECT_REFUSED(TadKey(RawWords(scalar), {0}, false), "a scalar");
}

TEST(Tad, BadDimsAndHugeTablesAreRefused) {
  EXPECT_REFUSED(TadKey(Dense({2, 5}), {0, 3}, false),
                 "axis 3 is out of range for shape [2, 5]: use -2 to 1");
  EXPECT_REFUSED(TadKey(Dense({2, 5}), {0, internal::kWholeArray}, false), "axis 2147483647");
  EXPECT_EQ(internal::TadCount(TadKey(Dense({1 << 28, 2}), {1}, false)), 1 << 28);
  EXPECT_REFUSED(TadKey(Dense({(1 << 28) + 1, 0}), {1}, false), "268435457 sub-tensors");
}

TEST(Key, FromAPeerMustBeOneThatTheLibraryCouldMake) {
  const auto validate = [](const Shape& shape, Kind kind, internal::AxisSet axes) {
    internal::ValidateKey({kind, shape.words(), axes});
  };
  EXPECT_NO_THROW(validate(Dense({}), Kind::kTad, 0));
  EXPECT_NO_THROW(validate(Dense(Integers(32, 1)), Kind::kTadKeepDims, 0xffffffff));
  EXPECT_REFUSED(validate(Dense({2}), Kind::kTable, 0), "kind 3");
  EXPECT_REFUSED(validate(Dense({2}), Kind::kShape, 1), "only a TAD has axes");
  EXPECT_REFUSED(validate(Dense({2}), Kind::kTad, 0), "no axes");
  EXPECT_REFUSED(validate(Dense({2}), Kind::kTad, 5), "axis 2 is out of range");
  EXPECT_REFUSED(validate(Dense({1 << 29, 2}), Kind::kTad, 2), "over the limit");
  EXPECT_REFUSED(internal::ValidateKey({}), "no words");
}

// The digests are Python's: xxhash.xxh3_128_hexdigest(struct.pack("<{n}q", kind, count, ...)).
TEST(Id, IsTheDocumentedHash) {
  const auto id = [](const Shape& shape, Int64s dims, bool keep_dims) {
    return internal::IdOf(TadKey(shape, dims, keep_dims)).ToString();
  };
  EXPECT_EQ(Dense({2, 3}).id().ToString(), "02f97875fda1b05cb48deb87de530298");
  EXPECT_EQ(id(Dense({2, 3}), {-1, 1}, false), "ac8b71eb036025ad0f895f9a2e21a84f");
  EXPECT_EQ(id(Dense({2, 3}), {}, true), "b686effdffbd2288ec832b3fdf668c64");
  EXPECT_EQ(id(Dense(Integers(32, 1)), {}, false), "e38b17ec487689b80336b2fa86439d81");
  EXPECT_EQ(internal::Concat(Shape(RawWords({0, 8192, 1, 99})).id()),
            "f9e460f8518a9bd3366204ca35c7e005");
}

}  // namespace
}  // namespace shapecache::test
