// What people type, and what they are shown.
#include "core/text/parse.h"

#include <gmock/gmock.h>

#include "core/shape/refuse.h"
#include "core/text/byte_size.h"
#include "core/text/pasted_shape.h"
#include "core/text/printable.h"
#include "shapecache/shape.h"
#include "tests/unit/shape/refusal.h"

namespace shapecache::text {
namespace {

using internal::Concat;
using testing::ElementsAre;

const Shape kMatrix = Shape::Dense(DType::kFloat32, {2, 3});

TEST(ParseIntegers, ReadsEveryUsualForm) {
  for (const char* text : {"2x3x4", "2X3X4", "2 x 3 x 4", "2\u00d73\u00d74", "2*3*4", "2,3,4",
                           "2 3 4", " [2, 3, 4]\n", "(2, 3, 4)", "{2L, 3L, +4L}", "[2 3 4]",
                           "torch.Size([2, 3, 4])", "TensorShape([2, 3, 4])"}) {
    EXPECT_THAT(ParseIntegers(text), ElementsAre(2, 3, 4)) << text;
  }
  for (const char* text : {"[]", "( )", "torch.Size([])"}) {
    EXPECT_THAT(ParseIntegers(text), ElementsAre()) << text;
  }
  EXPECT_THAT(ParseIntegers("(5,)"), ElementsAre(5));
  EXPECT_THAT(ParseIntegers("0x10"), ElementsAre(0, 10));
  EXPECT_THAT(ParseIntegers("-1x\u22122"), ElementsAre(-1, -2));
  EXPECT_THAT(ParseIntegers("-9223372036854775808"), ElementsAre(INT64_MIN));
}

TEST(ParseIntegers, RefusesWhatIsAmbiguous) {
  EXPECT_REFUSED(ParseIntegers(" "), "write []");
  EXPECT_REFUSED(ParseIntegers("1,000"), "thousands");
  EXPECT_REFUSED(ParseIntegers("1,500x3"), "separator changes");
  EXPECT_REFUSED(ParseIntegers("2,,3"), R"(expected an integer at ",3")");
  EXPECT_REFUSED(ParseIntegers("2x"), "after the last x");
  EXPECT_REFUSED(ParseIntegers("2.5"), R"(at ".5")");
  EXPECT_REFUSED(ParseIntegers("2-3"), R"(at "-3")");
  EXPECT_REFUSED(ParseIntegers("(None, 3)"), R"(at "None, 3")");
  EXPECT_REFUSED(ParseIntegers("[2, 3)"), "expected an integer");
  EXPECT_REFUSED(ParseIntegers("9223372036854775808"), "does not fit int64");
}

TEST(ParseWords, FindsTheWordsInALog) {
  for (const char* text :
       {"2,2,3,3,1,8192,1,99", "2 2 3 3 1 8192 1 c", "z shape: [2,  2,3,  3,1,  8192,1,99]",
        "shapeInfo: [2,  2,3,  3,1,  8192,1,99]",
        "12:00:01 [main] INFO input [0], shape [2, 3]: [2, 2, 3, 3, 1, 8192, 1, 99] (cached)",
        "Rank: 2, DataType: FLOAT, Offset: 0, Order: c, Shape: [2,3],  Stride: [3,1]"}) {
    EXPECT_EQ(ParseWords(text), kMatrix) << text;
    EXPECT_EQ(ParseShape(text), kMatrix) << text;
  }
  EXPECT_REFUSED(ParseWords("[0,8192,1,99] vs [0,4096,1,99]"), "several shapes");
  EXPECT_REFUSED(ParseWords("input [0]: [2, 2, 3, 3, 1, 8192, 1]"), "but there are 7");
  EXPECT_REFUSED(ParseWords("no words here"), "expected an integer");
}

TEST(ParseShape, ReadsWhateverIsPrinted) {
  for (const Shape& shape :
       {kMatrix, kMatrix.Permute({1, 0}), kMatrix.Reshape({-1}).shape, Shape::Scalar(DType::kUtf8),
        Shape::Empty(DType::kBool), Shape::Empty(DType::kUint8, {2, 3}, Order::kF),
        kMatrix.WithFlags(INT64_MIN | 3 | flags::kView),
        Shape(RawWords({2, 0, 3, -3, 1, 8192, -1, 102}))}) {
    EXPECT_EQ(ParseShape(shape.ToString()), shape);
    EXPECT_EQ(ParseShape("[main] got <shapecache.ShapeRef " + shape.ToString() + "> | ok"), shape);
  }
  EXPECT_REFUSED(ParseShape(kMatrix.ToString() + " flags=VIEW|ODD"), R"(flag "ODD")");
  EXPECT_REFUSED(ParseShape("int8[2, 3] strides=[1] order=c ews=1"), "wrong count");
}

TEST(ParseShape, ReadsNd4jsMessages) {
  for (const char* text :
       {"(FLOAT,[2,3],c)",
        "Op [neg] failed. Inputs: [(FLOAT, [2, 3], c)]. Outputs: [(FLOAT,[2,3],c)]. iArgs: [0, 1]",
        "Rank: 2,Offset: 0\n Order: c Shape: [2,3],  stride: [3,1]",
        "\x1b[0mRank: 2, DataType: FLOAT, Offset: 0, Order: c, Shape: [2,3], Stride: [3,1]",
        "Input Shape: Rank: 2,Offset: 0 Order: c shape: [2,3], stride: [3,1]"}) {
    EXPECT_EQ(ParseShape(text), kMatrix) << text;
  }
  EXPECT_EQ(ParseShape("Inputs: [(LONG,[],c)]"), Shape::Scalar(DType::kInt64));
  EXPECT_EQ(
      ParseShape("Rank: 1,Offset: 0 Order: f Shape: [5], stride: [7]", {.dtype = DType::kInt8}),
      Shape::Strided(DType::kInt8, {5}, {7}, Order::kF));
  EXPECT_REFUSED(ParseShape("[(HALF,[3,5],c), (HALF,[4,2],f)]"), "several shapes");
  EXPECT_REFUSED(ParseShape(kMatrix.ToString() + " [1,3,1,8192,1,99]"), "several shapes");
  EXPECT_REFUSED(ParseShape("Rank: 1, Order: c, Shape: [2], Stride: [1] and (HALF,[7],c)"),
                 "several shapes");
  EXPECT_REFUSED(ParseShape("Rank: 3, Order: c, Shape: [2], Stride: [1]"), "has 1 extents");
  EXPECT_REFUSED(ParseShape("Rank: 1, Type: LONG, Order: c, Shape: [2], Stride: [1]"),
                 "These forms");
  EXPECT_REFUSED(ParseShape("shapeInfo: [2, 2,3, 3,1, 8192,99]"), "but there are 7");
  EXPECT_REFUSED(ParseShape("shapeInfo: [2, 2,3, 3,1, 8192,1,0]"), "order 0");
  EXPECT_REFUSED(ParseShape("x shape: [1,3,1,8192,1,99] z shape: [1,3,1,8192,1,0]"),
                 "several shapes");
  EXPECT_REFUSED(ParseWords("[1,-3,1,8192,1,99] expected [1,3,1,8192,1,99]"), "several shapes");
  EXPECT_REFUSED(ParseShape("Shape: [1,2,1,8192,1,99] z shape: [1,3,1,8192,1,99]"),
                 "several shapes");
  EXPECT_REFUSED(ParseShape("Output shape: [2,2,3,1,2,8192,1,99]"), "give the text with --words");
  EXPECT_EQ(ParseWords("x shape: [2,2,3,1,2,8192,1,99] shapeInfo: [2,2,3,1,2,8192,1,99]").ews(), 1);
  EXPECT_EQ(ParseShape("[Rank: 0] x shape: [2,2,3,3,1,8192,1,99] ids: [101, 7, 8, 9, 10, 102]"),
            kMatrix);
  EXPECT_EQ(ParseShape("Rank: 6, Order: c, shape: [1,2,1,8192,1,99], Stride: [0,0,0,0,0,1]").rank(),
            6);
  EXPECT_REFUSED(ParseShape("(COMPRESSED,[3],c)"), R"("COMPRESSED" is unknown)");
  EXPECT_REFUSED(ParseShape("(HALF,[3],c)", {.dtype = DType::kInt8}), "--dtype contradicts");
}

TEST(ParseShape, DoesNotPassOverDamagedWordsBesideSoundOnes) {
  const std::string sound = "[2,2,3,3,1,8192,1,99]";
  for (const std::string damaged :
       {"[2,4,5,5,1,8192,99]", "[2,2,3,3,8192,1,99]", "[2,2,3,3,1,0,1,f]", "[2,2,3,3,1,8192,1,0]",
        "[3,2,3,3,1,8192,1,99]", "[2,4,5,5,1,8192,1]"}) {
    for (const std::string& text : {Concat("expected ", sound, " got ", damaged),
                                    Concat("x shape: ", damaged, " z shape: ", sound)}) {
      EXPECT_REFUSED(ParseShape(text), "several shapes");
      EXPECT_REFUSED(ParseWords(text), "several shapes");
    }
  }
  EXPECT_REFUSED(ParseShape("got [2,2,3,3,1,0,1,99]"), "give the text with --words");
}

TEST(ParseShape, RefusesADescriptionThatBreaksOffBesideAWholeOne) {
  for (const char* cut : {"Rank: 2, DataType: FLOAT, Offset: 0, Order: c, Shape: [4,5],  Stri",
                          "float32[4, 5] strides=[5, 1] order=c", "(FLOAT,[4,5],a)"}) {
    EXPECT_REFUSED(ParseShape(kMatrix.ToString() + " vs " + cut), "breaks off");
  }
}

TEST(ParseShape, PassesOverTheRestOfTheLine) {
  for (const std::string& text : std::vector<std::string>{
           "[(FLOAT,[2,3],c)] iArgs: [0, 2, 3, 1]", "foo(a, [1,2], f) [2,2,3,3,1,8192,1,99]",
           "(INFO, [main]) [2,2,3,3,1,8192,1,99]", "call(100, [1,2], 3) [2,2,3,3,1,8192,1,99]",
           "shapeInfo: [2,2,3,3,1,8192,1,99], target shape [8,3,99,99]",
           "\x1b[1;31m" + kMatrix.ToString() + "\x1b[0m", "failed\\n" + kMatrix.ToString()}) {
    EXPECT_EQ(ParseShape(text), kMatrix) << text;
    EXPECT_EQ(ParseWords(text), kMatrix) << text;
  }
  EXPECT_EQ(ParseWords("[1,3,9,99] [4, 3,3,11,5, 1,3,9,99, 8192,1,102]").rank(), 4);
  EXPECT_EQ(ParseWords("shape [1,1,1,99]: [4, 1,1,1,99, 99,99,99,1, 8192,1,99]").rank(), 4);
}

TEST(ParseShape, NeverTakesForWordsWhatIsCalledExtents) {
  const Shape extents = Shape::Dense(DType::kFloat32, {1, 2, 1, 8192, 1, 99});
  for (const char* text :
       {"torch.Size([1, 2, 1, 8192, 1, 99])", "TensorShape([1, 2, 1, 8192, 1, 99])",
        "1x2x1x8192x1x99", "1X2X1X8192X1X99", "1*2*1*8192*1*99",
        "1\u00d72\u00d71\u00d78192\u00d71\u00d799"}) {
    EXPECT_EQ(ParseShape(text), extents) << text;
  }
  EXPECT_EQ(ParseShape("1,2,1,8192,1,99", {.dtype = DType::kFloat32}), extents);
  EXPECT_EQ(ParseShape("1,2,1,8192,1,99"), Shape::Vector(DType::kFloat32, 2));
  for (const char* text : {"input_shape=[1, 2, 1, 8192, 1, 99]",
                           "got torch.Size([1, 2, 1, 8192, 1, 99]) instead",
                           R"("Input Dims": [[1, 2, 1, 8192, 1, 99]])",
                           "sizes=[6] and strides=[-1]",
                           "a [1, 3, 224, 224, 3, 1] tensor",
                           "tensor<2x3xf32>",
                           "Shape: [1, 2, 1, 8192, 1, 99]",
                           R"("shape": [1, 2, 1, 8192, 1, 99])",
                           "shape: [1,32,12,4096,64,99]",
                           "shape: [1, 2, 8, 8, 99, 99]",
                           "float32[1, 2, 1, 8192, 1, 99]",
                           "its extents are [1, 2, 1, 8192, 1, 99]",
                           "Input shape for x is [1,32,12,4096,64,99]",
                           "no kernel for shape [1, 2, 1, 8192, 1, 99]",
                           "shape of x: [1, 2, 8, 8192, 64, 99]",
                           "Input Dims: [[2, 3], [1, 2, 1, 8192, 1, 99]]",
                           "shapes [2,3] and [1,32,12,4096,64,99]",
                           R"({\"shape\": [1,32,12,4096,64,99]})",
                           "Rank: 6,Offset: 0 Order: c shape: [1,2,1,8192,1,99]",
                           "qint8[2] strides=[1] order=c ews=1",
                           "unsigned int[2] strides=[1] order=c ews=1"}) {
    EXPECT_REFUSED(ParseShape(text), "These forms are read");
  }
  EXPECT_REFUSED(ParseShape("1,000"), "thousands");
  EXPECT_REFUSED(ParseShape("torch.Size([1,000])"), "thousands");
  EXPECT_REFUSED(ParseShape("[2,\u00a03]"), R"(at "\xc2\xa03")");
}

TEST(ParseDType, ReadsCodesOnlyInTheirOwnCase) {
  for (const auto& [text, name] : std::initializer_list<std::pair<const char*, const char*>>{
           {"f4", "float32"},
           {"dtype('float')", "float64"},
           {"dtype('<u2')", "uint16"},
           {"BOOL", "bool"},
           {"F16", "float16"},
           {"BF16", "bfloat16"},
           {"F32", "float32"},
           {"F64", "float64"},
           {"I8", "int8"},
           {"I16", "int16"},
           {"I32", "int32"},
           {"I64", "int64"},
           {"U8", "uint8"},
           {"U16", "uint16"},
           {"U32", "uint32"},
           {"U64", "uint64"},
           {"c10::Half", "float16"},
           {"signed char", "int8"},
           {"unsigned char", "uint8"},
           {"short int", "int16"},
           {"long unsigned int", "uint64"}}) {
    EXPECT_EQ(DTypeName(ParseDType(text)), name) << text;
  }
  for (const std::string text :
       {"F4", "F8", "F8_E4M3", "<U2", "<U4", "dtype('<U8')", "dtype('U8')", "|B1", "i8", "u8",
        "f16", "char", "long double", "c10::complex<float>", "c10::Float8_e5m2"}) {
    EXPECT_REFUSED(ParseDType(text), '"' + text + "\" is unknown");
  }
}

TEST(ParseOrder, ReadsLettersWordsAndMarkers) {
  for (const char* text : {"c", "C", "99", "-99"}) EXPECT_EQ(ParseOrder(text), Order::kC);
  for (const char* text : {"f", "F", "102", "-102"}) EXPECT_EQ(ParseOrder(text), Order::kF);
  EXPECT_REFUSED(ParseOrder("k"), "use c or f");
}

TEST(ByteSize, IsBinaryUnlessItsUnitIsDecimal) {
  for (const char* text : {"512MiB", "512m", "512M", "512Mi", " 512 mib ", "0.5g", "536870912B"}) {
    EXPECT_EQ(ParseByteSize(text), 512 << 20) << text;
  }
  EXPECT_EQ(ParseByteSize("1.5GB"), 1'500'000'000);
  EXPECT_EQ(ParseByteSize("4.35GB"), 4'350'000'000);
  EXPECT_EQ(ParseByteSize("18446744073709551615"), UINT64_MAX);
  for (const char* text : {"", "MiB", ".k", "-1m", "1.5", "1,5GB", "1.2.3m", "1e6", "5 apples"}) {
    EXPECT_REFUSED(ParseByteSize(text), "as a size");
  }
  EXPECT_REFUSED(ParseByteSize("16EiB"), "does not fit");
  EXPECT_REFUSED(ParseByteSize(std::string(40, '9')), "too many digits");
}

TEST(ByteSize, IsPrintedInTheLargestUnitThatFits) {
  EXPECT_EQ(FormatByteSize(1023), "1023 B");
  EXPECT_EQ(FormatByteSize(1536), "1.5 KiB");
  EXPECT_EQ(FormatByteSize((1 << 20) - 1), "1 MiB");
  EXPECT_EQ(FormatByteSize(256 << 20), "256 MiB");
  EXPECT_EQ(FormatByteSize(UINT64_MAX), "16 EiB");
}

TEST(Printable, KeepsTextAndEscapesTheRest) {
  const std::string text = "worker \\ \"3\" \u00e9\u4e16\U0001f600";
  EXPECT_EQ(Printable(text), text);
  EXPECT_EQ(Printable(std::string("a\0\n\x1b[2J\x7f", 8)), R"(a\x00\x0a\x1b[2J\x7f)");
  EXPECT_EQ(Printable("\xc2\x9b \xe2\x80\xa8"), R"(\xc2\x9b \xe2\x80\xa8)");
  // Stray, overlong, a surrogate, past U+10FFFF, and cut short.
  EXPECT_EQ(Printable("\xff \xc1\x81 \xed\xa0\x80 \xf4\x90\x80\x80 \xe4\xb8"),
            R"(\xff \xc1\x81 \xed\xa0\x80 \xf4\x90\x80\x80 \xe4\xb8)");
}

}  // namespace
}  // namespace shapecache::text
