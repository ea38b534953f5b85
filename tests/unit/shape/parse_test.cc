// What people type, and what they are shown.
#include "core/text/parse.h"

#include <gmock/gmock.h>

#include "core/text/byte_size.h"
#include "core/text/printable.h"
#include "shapecache/shape.h"
#include "tests/unit/shape/refusal.h"

namespace shapecache::text {
namespace {

using testing::ElementsAre;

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
       {"2,2,3,3,1,8192,1,99", "2 2 3 3 1 8192 1 c", "shapeInfo: [2,  2,3,  3,1,  8192,1,99]",
        "12:00:01 [main] INFO input [0], shape [2, 3]: [2, 2, 3, 3, 1, 8192, 1, 99] (cached)",
        "Rank: 2, DataType: FLOAT, Offset: 0, Order: c, Shape: [2,3],  Stride: [3,1]"}) {
    EXPECT_THAT(ParseWords(text), ElementsAre(2, 2, 3, 3, 1, 8192, 1, 99)) << text;
  }
  EXPECT_REFUSED(ParseWords("[0,8192,1,99] vs [0,4096,1,99]"), "several shapes");
  EXPECT_REFUSED(ParseWords("input [0]: [2, 2, 3, 3, 1, 8192, 1]"), "but there are 7");
  EXPECT_REFUSED(ParseWords("no words here"), "expected an integer");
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
