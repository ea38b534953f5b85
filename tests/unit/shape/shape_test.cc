// Raw words, builders and queries.
#include "shapecache/shape.h"

#include <limits>
#include <set>
#include <unordered_set>

#include <gmock/gmock.h>

#include "core/shape/refuse.h"
#include "tests/unit/shape/refusal.h"

namespace shapecache::test {
namespace {

using Integers = std::vector<int64_t>;

constexpr DType kF32 = DType::kFloat32;
constexpr int64_t kMax = std::numeric_limits<int64_t>::max();
constexpr int64_t kMin = std::numeric_limits<int64_t>::min();

Shape Raw(Int64s words) { return Shape(RawWords(words)); }

TEST(DType, AllSixteenHaveLibnd4jsValuesBitsAndNames) {
  struct Row {
    const char* name;
    const char* libnd4j_name;
    int value;
    int64_t bits;
  };
  for (const Row& row : std::initializer_list<Row>{{"bool", "BOOL", 1, 524288},
                                                   {"float16", "HALF", 3, 4096},
                                                   {"float32", "FLOAT32", 5, 8192},
                                                   {"float64", "DOUBLE", 6, 16384},
                                                   {"int8", "INT8", 7, 32768},
                                                   {"int16", "INT16", 8, 65536},
                                                   {"int32", "INT32", 9, 131072},
                                                   {"int64", "INT64", 10, 262144},
                                                   {"uint8", "UINT8", 11, 8421376},
                                                   {"uint16", "UINT16", 12, 8454144},
                                                   {"uint32", "UINT32", 13, 8519680},
                                                   {"uint64", "UINT64", 14, 8650752},
                                                   {"bfloat16", "BFLOAT16", 17, 2048},
                                                   {"utf8", "UTF8", 50, 1048576},
                                                   {"utf16", "UTF16", 51, 4194304},
                                                   {"utf32", "UTF32", 52, 16777216}}) {
    const auto dtype = static_cast<DType>(row.value);
    EXPECT_EQ(DTypeName(dtype), row.name);
    EXPECT_EQ(ParseDType(row.name), dtype);
    EXPECT_EQ(ParseDType(row.libnd4j_name), dtype);
    EXPECT_EQ(Shape::Scalar(dtype).extras(), row.bits);
    EXPECT_EQ(Raw({0, row.bits | flags::kView, 1, 99}).dtype(), dtype);
  }
}

TEST(DType, IsReadAsOtherLibrariesSpellIt) {
  for (const auto& [spelling, name] : std::initializer_list<std::pair<const char*, const char*>>{
           {"FLOAT", "float32"},
           {"int", "int32"},
           {"LONG", "int64"},
           {"UBYTE", "uint8"},
           {"BYTE", "int8"},
           {"DataType.SHORT", "int16"},
           {"torch.float", "float32"},
           {"torch.bfloat16", "bfloat16"},
           {"np.bool_", "bool"},
           {"numpy.single", "float32"},
           {"np.float", "float64"},
           {"<i8", "int64"},
           {"dtype('uint16')", "uint16"},
           {"<class 'numpy.float16'>", "float16"}}) {
    EXPECT_EQ(DTypeName(ParseDType(spelling)), name) << spelling;
  }
  for (const char* unknown : {"", "i8", "uint", "complex64", "torch.", "dtype(')"}) {
    EXPECT_REFUSED(ParseDType(unknown), "is unknown, or libnd4j lacks it: use bool");
  }
  EXPECT_REFUSED(ParseDType("\x1b[2J"), R"("\x1b[2J")");
  EXPECT_REFUSED(Shape::Scalar(static_cast<DType>(4)), "dtype 4 is unknown");
}

TEST(RawWords, AreKeptExactlyAsGiven) {
  for (const Integers& words :
       std::initializer_list<Integers>{{0, 8192, 1, 99},
                                       {0, -7, 5, 8193, 0, 102},
                                       {2, 4, 3, 0, -1, 8192, -1, 99},
                                       {2, 0, 3, 3, 1, 8192 | kMin, 77, 102},
                                       {1, 2, kMax, 8192, 0, 99}}) {
    EXPECT_THAT(Raw(words).words(), testing::ElementsAreArray(words));
  }
}

TEST(RawWords, ARefusalNamesTheWordAndItsValue) {
  EXPECT_REFUSED(Raw({}), "no words");
  EXPECT_REFUSED(Raw({-1, 8192, 1, 99}), "rank -1 (word 0)");
  EXPECT_REFUSED(Raw({33, 8192, 1, 99}), "rank 33 (word 0)");
  EXPECT_REFUSED(Raw({0, 0, 8192, 1, 99}), "4 or 6 words, but there are 5");
  EXPECT_REFUSED(Raw({1, 5, 1, 8192, 1, 99, 0}), "6 words, but there are 7");
  EXPECT_REFUSED(Raw(Integers(8)), "all zero");
  EXPECT_REFUSED(Raw({2, 2, -3, 3, 1, 8192, 1, 99}), "negative extent -3 on axis 1 (word 2)");
  EXPECT_REFUSED(Raw({1, 5, 1, 24576, 1, 99}),
                 "24576 (word 3) names several dtypes (float32, float64)");
  EXPECT_REFUSED(Raw({1, 5, 1, 8192 + 8388608, 1, 99}), "8396800 (word 3) names no dtype");
  EXPECT_REFUSED(Raw({1, 5, 1, 8192, 1, 4294967395}), "order 4294967395 (word 5)");
  EXPECT_REFUSED(Raw({3, 0, kMax, 2, 0, 0, 0, 8192, 1, 99}),
                 "overflows int64 at extent 2 (word 3)");
  EXPECT_REFUSED(Raw({2, 2, 2, kMax, -1, 8192, 0, 99}), "overflows int64 at stride -1 (word 4)");
  EXPECT_REFUSED(Raw({1, 2, kMin, 8192, 0, 99}), "reach");
  EXPECT_REFUSED(Raw({1, 3, kMax, 8192, 0, 99}), "reach");
}

TEST(Builders, DenseScalarVectorAndEmpty) {
  EXPECT_EQ(Shape::Dense(kF32, {2, 1, 3}), Raw({3, 2, 1, 3, 3, 3, 1, 8192, 1, 99}));
  EXPECT_EQ(Shape::Dense(kF32, {2, 1, 3}, Order::kF), Raw({3, 2, 1, 3, 1, 2, 2, 8192, 1, 102}));
  EXPECT_EQ(Shape::Dense(kF32, {}, Order::kF), Raw({0, 0, 1, 8192, 1, 99}));
  EXPECT_EQ(Shape::Scalar(kF32), Raw({0, 0, 1, 8192, 1, 99}));
  EXPECT_EQ(Shape::Vector(kF32, 5), Raw({1, 5, 1, 8192, 1, 99}));
  EXPECT_EQ(Shape::Empty(kF32), Raw({0, 0, 1, 8200, 1, 99}));
  EXPECT_EQ(Shape::Empty(kF32, {2, 3}, Order::kF), Raw({2, 2, 3, 0, 0, 8200, 1, 102}));
  EXPECT_REFUSED(Shape::Vector(kF32, -1), "negative extent -1");
  EXPECT_REFUSED(Shape::Dense(kF32, {2}, static_cast<Order>(97)), "order 97");
}

TEST(Builders, StridedChoosesOrderAndEws) {
  EXPECT_EQ(Shape::Strided(kF32, {2, 3}, {6, 2}), Raw({2, 2, 3, 6, 2, 8192, 2, 99}));
  EXPECT_EQ(Shape::Strided(kF32, {2, 3}, {1, 2}), Raw({2, 2, 3, 1, 2, 8192, 1, 102}));
  EXPECT_EQ(Shape::Strided(kF32, {2, 3}, {1, 2}, Order::kC), Raw({2, 2, 3, 1, 2, 8192, 0, 99}));
  EXPECT_EQ(Shape::Strided(kF32, {2, 3}, {-3, -1}), Raw({2, 2, 3, -3, -1, 8192, 0, 99}));
  EXPECT_EQ(Shape::Strided(kF32, {1, 1}, {7, 9}), Raw({2, 1, 1, 7, 9, 8192, 1, 99}));
  EXPECT_EQ(Shape::Strided(kF32, {0, 3}, {1, 5}), Raw({2, 0, 3, 0, 0, 8200, 1, 99}));
  EXPECT_REFUSED(Shape::Strided(kF32, {2, 3}, {}), "needs 2, but got 0");
  EXPECT_REFUSED(Shape::Strided(kF32, {3}, {kMax}), "reach");
}

TEST(Builders, Padded) {
  const PaddedShape outermost = Shape::Padded(kF32, {2, 3}, {4});
  EXPECT_EQ(outermost.shape, Raw({2, 2, 3, 3, 1, 8192 | flags::kPadded, 1, 99}));
  EXPECT_EQ(outermost.allocation_length, 18);
  EXPECT_EQ(Shape::Padded(kF32, {2, 3}, {1, 0}, Order::kF).shape,
            Raw({2, 2, 3, 1, 3, 8192 | flags::kPadded, 0, 102}));
  EXPECT_EQ(Shape::Padded(kF32, {2, 3}, {0, 0}).shape, Shape::Dense(kF32, {2, 3}));
  EXPECT_REFUSED(Shape::Padded(kF32, {2}, {-1}), "negative padding -1");
  EXPECT_REFUSED(Shape::Padded(kF32, {2}, {0, 0}), "too many paddings");
  EXPECT_REFUSED(Shape::Padded(kF32, {2}, {kMax}), "overflows");
  EXPECT_REFUSED(Shape::Padded(kF32, {2, 2}, {kMax / 2}), "overflows");
}

TEST(Builders, AnotherDTypeOrOrderKeepsTheFlags) {
  const Shape view = Shape::Strided(DType::kUint8, {2, 3}, {6, 2}).AsView();
  const int64_t extras = 8192 | flags::kView;
  EXPECT_EQ(view.WithDType(kF32), Raw({2, 2, 3, 6, 2, extras, 2, 99}));
  EXPECT_EQ(view.WithDTypeOf(Shape::Scalar(kF32), Strides::kDense),
            Raw({2, 2, 3, 3, 1, extras, 1, 99}));
  EXPECT_EQ(view.WithDType(kF32).WithOrder(Order::kF), Raw({2, 2, 3, 6, 2, extras, 0, 102}));
  EXPECT_EQ(view.WithDType(kF32).WithOrder(Order::kF, Strides::kDense),
            Raw({2, 2, 3, 1, 2, extras, 1, 102}));
}

TEST(Builders, FlagsAreSetAndNeverToggled) {
  const Shape shape = Shape::Vector(kF32, 3);
  EXPECT_FALSE(shape.is_view());
  EXPECT_TRUE(shape.AsView().AsView().is_view());
  EXPECT_EQ(shape.WithFlags(2).WithFlags(2 | 64).extras(), 8192 | 2 | 64);
  EXPECT_EQ(shape.WithFlags(flags::kEmpty), Raw({1, 3, 0, 8200, 1, 99}));
  EXPECT_REFUSED(shape.WithFlags(16384 | 2), "dtype bits 16384");
}

TEST(Builders, SubArrayTakesTheAxesInTheListedOrder) {
  const Shape shape = Shape::Dense(kF32, {2, 3, 4}).AsView();
  EXPECT_EQ(shape.SubArray({-1, 1}), Raw({2, 4, 3, 1, 4, 8192, 1, 102}));
  EXPECT_EQ(shape.SubArray({0, 2}), Raw({2, 2, 4, 12, 1, 8192, 0, 99}));
  EXPECT_EQ(shape.SubArray({}), Shape::Scalar(kF32));
  EXPECT_EQ(Shape::Dense(kF32, {0, 3}).SubArray({1}), Shape::Empty(kF32, {3}));
  EXPECT_REFUSED(shape.SubArray({2, -1}), "duplicate axis 2");
  EXPECT_REFUSED(shape.SubArray({3}), "use -3 to 2");
}

TEST(Builders, CanonicalUnitesLibnd4jsSpellings) {
  EXPECT_EQ(Raw({0, 8193, 0, 99}).Canonical(), Shape::Scalar(kF32));
  EXPECT_EQ(Raw({0, 9, 9, 8192, 1, 102}).Canonical(), Shape::Scalar(kF32));
  EXPECT_EQ(Raw({2, 2, 3, 3, 1, 8193, -1, 99}).Canonical(), Shape::Dense(kF32, {2, 3}));
  EXPECT_EQ(Raw({2, 0, 3, 3, 1, 8192, 0, 99}).Canonical(), Shape::Dense(kF32, {0, 3}));
  const Shape kept = Raw({2, 2, 3, 1, 2, 8192 | flags::kView | 2, 0, 99});
  EXPECT_EQ(kept.Canonical(), kept);
}

TEST(Queries, LengthsAndKinds) {
  const Shape flipped = Shape::Strided(kF32, {4, 3}, {-10, 1});
  EXPECT_EQ(flipped.length(), 12);
  EXPECT_EQ(flipped.allocation_length(), 33);
  EXPECT_FALSE(flipped.is_contiguous());
  EXPECT_TRUE(Raw({2, 2, 3, 3, 1, 8192, 0, 99}).is_contiguous());
  EXPECT_FALSE(Raw({1, 3, 2, 8192, 1, 99}).is_contiguous());

  const Shape scalar = Raw({0, 0, 1, 8192, 1, 99});
  EXPECT_TRUE(scalar.is_scalar() && !scalar.is_empty());
  EXPECT_EQ(scalar.length(), 1);
  EXPECT_EQ(scalar.allocation_length(), 1);
  EXPECT_FALSE(Shape::Vector(kF32, 1).is_scalar());

  for (const Shape& empty : {Raw({1, 0, 1, 8192, 1, 99}), Raw({1, 5, 1, 8200, 1, 99})}) {
    EXPECT_TRUE(empty.is_empty());
    EXPECT_EQ(empty.length(), 0);
    EXPECT_EQ(empty.allocation_length(), 0);
  }
  EXPECT_REFUSED(Shape::Strided(kF32, {2}, {kMax}).allocation_length(), "overflows");
}

TEST(Queries, LayoutCheckHasLibnd4jsStatusBits) {
  const auto check = [](Int64s words) { return CheckLayout(RawWords(words)); };
  EXPECT_EQ(check({3, 2, 1, 3, 4, 0, 1, 8192, 0, 99}), 0);
  EXPECT_EQ(check({2, 2, 3, 1, 2, 8192, -1, 102}), 0);
  EXPECT_EQ(check({2, 2, 3, 2, 1, 8192, 0, 99}), 1);
  EXPECT_EQ(check({2, 2, 2, 1, kMax - 1, 8192, 0, 99}), 1);
  EXPECT_EQ(check({2, 2, 3, 4, 1, 8192, 1, 99}), 2);
  EXPECT_EQ(check({2, 2, 3, 1, 2, 8192, 1, 99}), 3);
  EXPECT_EQ(check({33, 8192, 1, 99}), 4);
}

TEST(Queries, ComparisonAndHashGoByContents) {
  const std::vector<Shape> shapes = {Shape::Vector(kF32, 3), Shape::Vector(kF32, 2),
                                     Raw({1, 2, 1, 8192, 1, 99}), Raw({1, 2, 1, 8192, 0, 99})};
  EXPECT_THAT(std::set(shapes.begin(), shapes.end()),
              testing::ElementsAre(shapes[3], shapes[1], shapes[0]));
  EXPECT_EQ(std::unordered_set(shapes.begin(), shapes.end()).size(), 3);
  EXPECT_NE(std::hash<Shape>()(shapes[2]), std::hash<Shape>()(shapes[3]));
}

TEST(Queries, PrintedForm) {
  EXPECT_EQ(internal::Concat(Shape::Dense(kF32, {2, 3})),
            "float32[2, 3] strides=[3, 1] order=c ews=1");
  EXPECT_EQ(Raw({0, 8200 | 1 | flags::kCopyOffsetInput0 << 10, 1, 102}).ToString(),
            "float32[] strides=[] order=f ews=1 flags=BIT_0|EMPTY|COPY_OFFSET_INPUT_10");
}

TEST(Storage, IsInlineUpToRankSixAndCopiesOwnTheirWords) {
  for (size_t rank = 0; rank <= 32; ++rank) {
    Shape original = Shape::Dense(kF32, Integers(rank, 2));
    const Shape copy = original;
    original = Shape::Scalar(DType::kBool);
    EXPECT_EQ(copy.length(), int64_t{1} << rank);
    const auto offset =
        reinterpret_cast<uintptr_t>(copy.words().data()) - reinterpret_cast<uintptr_t>(&copy);
    EXPECT_EQ(offset < sizeof copy, rank <= 6) << rank;
  }
}

}  // namespace
}  // namespace shapecache::test
