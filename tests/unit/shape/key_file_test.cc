// Key files and traces.
#include "core/text/key_file.h"

#include <sys/stat.h>
#include <zlib.h>

#include <fstream>
#include <thread>

#include <gmock/gmock.h>

#include "core/shape/refuse.h"
#include "core/text/trace.h"
#include "tests/support/process.h"
#include "tests/unit/shape/refusal.h"

namespace shapecache::text {
namespace {

using internal::Concat;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;
using Lines = std::vector<std::string>;

constexpr std::string_view kClean = R"({"dtype":"float32","shape":[2,3]}
{"dtype":"float32","shape":[4,3],"strides":[1,4],"order":"f","dims":[-1]}
{"words":[2,2,3,3,1,8192,1,99],"dims":[0],"keep_dims":true}
)";
constexpr const char* kScalar = R"({"words":[0,8192,1,99]})";

std::string Utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

std::string Utf32(std::u32string_view text) {
  return {reinterpret_cast<const char*>(text.data()), text.size() * sizeof(char32_t)};
}

// Each line's request as it would be exported, or its number and error.
Lines ReadAll(KeyFileReader& reader) {
  Lines lines;
  while (const std::optional<KeyLine> line = reader.Next()) {
    lines.push_back(line->ok() ? FormatKeyLine(line->request.key())
                               : Concat(line->number, ": ", line->error));
  }
  return lines;
}

class KeyFile : public testing::Test {
 protected:
  std::string Path(const std::string& name) const { return dir_.path() + "/" + name; }

  std::string Write(std::string_view bytes, const std::string& name = "keys") const {
    std::ofstream(Path(name), std::ios::binary) << bytes;
    return Path(name);
  }

  Lines Read(std::string_view bytes) const {
    KeyFileReader reader(Write(bytes));
    return ReadAll(reader);
  }

  std::string Gzip(std::string_view bytes) const {
    gzFile file = gzopen(Path("packed").c_str(), "wb");
    gzwrite(file, bytes.data(), bytes.size());
    gzclose(file);
    return test::ReadFile(Path("packed"));
  }

 private:
  test::TempDir dir_;
};

TEST_F(KeyFile, ExportThenImportLosesNothing) {
  const Lines lines = Read(kClean);
  ASSERT_THAT(lines, ElementsAre(R"({"words":[2,2,3,3,1,8192,1,99]})",
                                 R"({"words":[2,4,3,1,4,8192,1,102],"dims":[1]})",
                                 R"({"words":[2,2,3,3,1,8192,1,99],"dims":[0],"keep_dims":true})"));
  const std::string odd = R"({"words":[0,-9223372036854775808,7,8193,-1,102],"dims":[]})";
  for (const std::string& line : {lines[0], lines[1], lines[2], odd}) {
    EXPECT_THAT(Read(line), ElementsAre(line));
  }
}

TEST_F(KeyFile, EveryWayOfSavingGivesTheCleanResult) {
  const std::string clean(kClean);
  std::string windows;
  for (const char c : clean) windows += c == '\n' ? "\r\n \t\r\n" : std::string(1, c);
  const std::u16string wide(windows.begin(), windows.end());
  for (const std::string& variant :
       {clean.substr(0, clean.size() - 1), windows, "\xef\xbb\xbf\n" + clean,
        Utf16(u"\ufeff" + wide, false), Utf16(u"\ufeff" + wide, true), Utf16(wide, false),
        Utf16(wide, true), Utf32(U"\ufeff" + std::u32string(wide.begin(), wide.end())), Gzip(clean),
        Gzip(Utf16(u"\ufeff" + wide, false)), Gzip(clean.substr(0, 50)) + Gzip(clean.substr(50)),
        Gzip(clean) + std::string(512, '\0')}) {
    EXPECT_EQ(Read(variant), Read(clean)) << testing::PrintToString(variant);
  }
  for (const char* empty : {"", "\xff\xfe", "\xfe\xff", "\xef\xbb\xbf"}) {
    EXPECT_THAT(Read(empty), ElementsAre());
  }
}

TEST_F(KeyFile, OnlyAWholeUtf16CharacterEndsALine) {
  // U+0A41 U+4100 U+0A41 holds the bytes of a newline in either byte order.
  const std::u16string line = u"{\"x\":\"\u0a41\u4100\u0a41\U0001f600\",\"words\":[0,8192,1,99]}\n";
  const std::u16string text = line + u"\xd800\n" + line;
  for (const bool big_endian : {false, true}) {
    EXPECT_THAT(Read(Utf16(text, big_endian)),
                ElementsAre(kScalar, StartsWith("2: the line is not valid Unicode"), kScalar));
  }
}

TEST_F(KeyFile, ABadLineIsNamedAndLosesNoOther) {
  const std::string long_line(3 * kMaxLineBytes, ' ');
  EXPECT_THAT(Read(Concat("\n{\"shape\":\n", kScalar, '\n', long_line, "\n\x1b\xe4\n", kScalar,
                          '\n', long_line)),
              ElementsAre(StartsWith("2: not valid JSON at column 10"), kScalar,
                          StartsWith("4: the line has 3145728 bytes, over the limit of 1 MiB"),
                          StartsWith("5: the line is not valid Unicode"), kScalar,
                          StartsWith("7: the line has")));
}

TEST_F(KeyFile, DamagedGzipIsReportedAfterTheLinesBeforeIt) {
  std::string many;
  for (int i = 0; i < 5000; ++i) many += Concat(R"({"dtype":"int","shape":[)", i, "]}\n");
  const Lines good = Read(many);
  const std::string packed = Gzip(many);

  Lines cut = Read(packed.substr(0, packed.size() / 2));
  EXPECT_THAT(cut.back(), StartsWith(Concat(cut.size(), ": the gzip data is truncated")));
  cut.pop_back();
  EXPECT_GT(cut.size(), 2000);
  EXPECT_TRUE(std::equal(cut.begin(), cut.end(), good.begin()));

  std::string bad_checksum = packed;
  bad_checksum[packed.size() - 8] ^= 1;
  for (const std::string& damaged : {bad_checksum, packed + kScalar, packed + "{}"}) {
    EXPECT_THAT(Read(damaged).at(good.size()), StartsWith("5001: the gzip data is corrupt"));
  }
}

TEST_F(KeyFile, TruncatedGzipGivesEveryLineThatZlibCanUnpack) {
  const std::string line = Concat(kScalar, '\n');
  std::string many;
  for (int i = 0; i < 3000; ++i) many += line;
  std::string packed = Gzip(many);
  for (size_t length = 3; length < packed.size(); ++length) {
    z_stream stream{.next_in = reinterpret_cast<Bytef*>(packed.data()),
                    .avail_in = static_cast<uInt>(length),
                    .next_out = reinterpret_cast<Bytef*>(many.data()),
                    .avail_out = static_cast<uInt>(many.size())};
    inflateInit2(&stream, MAX_WBITS + 16);
    inflate(&stream, Z_FINISH);
    const size_t lines = stream.total_out / line.size();
    inflateEnd(&stream);
    EXPECT_THAT(Read(packed.substr(0, length)).back(),
                StartsWith(Concat(lines + 1, ": the gzip data is truncated")));
  }
}

TEST_F(KeyFile, GzipDataIsReadAfterPaddingOfAnyLength) {
  const std::string packed = Gzip(Concat(kScalar, '\n'));
  for (const size_t padding : {1, 19, 512, 10'000}) {
    EXPECT_THAT(Read(Concat(packed, std::string(padding, '\0'), packed)),
                ElementsAre(kScalar, kScalar));
  }
}

TEST_F(KeyFile, OneThatIsNotJsonLinesIsToldWhatItIs) {
  EXPECT_THAT(Read(Concat('[', kScalar, ',', kScalar, ']')),
              ElementsAre(HasSubstr("a JSON array")));
  EXPECT_THAT(Read(Concat("[\n", kScalar, "\n]")).front(), HasSubstr("a JSON array"));
  EXPECT_THAT(Read(Concat(kScalar, '\r', kScalar, '\r')), ElementsAre(HasSubstr("CR alone")));
  EXPECT_THAT(Read("[INFO] hi"), ElementsAre(HasSubstr("expected one JSON object")));
  EXPECT_THAT(Read(Concat(kScalar, "x\r\n")), ElementsAre(HasSubstr("not valid JSON")));
}

TEST_F(KeyFile, ProgressCountsTheStoredBytes) {
  const std::string packed = Gzip(kClean);
  KeyFileReader reader(Write(packed));
  EXPECT_EQ(reader.total_bytes(), packed.size());
  EXPECT_EQ(reader.bytes_read(), 0);
  ReadAll(reader);
  EXPECT_EQ(reader.bytes_read(), packed.size());
}

TEST_F(KeyFile, APipeMayDeliverSingleBytes) {
  const std::string packed = Gzip(kClean);
  ASSERT_EQ(mkfifo(Path("pipe").c_str(), 0600), 0);
  const std::jthread writer([&] {
    std::ofstream pipe(Path("pipe"), std::ios::binary);
    for (const char byte : packed) {
      pipe << byte << std::flush;
      std::this_thread::yield();
    }
  });
  KeyFileReader reader(Path("pipe"));
  EXPECT_EQ(reader.total_bytes(), std::nullopt);
  EXPECT_EQ(ReadAll(reader), Read(kClean));
}

TEST_F(KeyFile, ADashIsStandardInput) {
  const std::string path = Write(kScalar);
  test::Process child = test::Process::Fork([&] {
    if (std::freopen(path.c_str(), "r", stdin) == nullptr) return 2;
    KeyFileReader reader("-");
    return ReadAll(reader) == Lines{kScalar} ? 0 : 1;
  });
  EXPECT_EQ(child.Wait(), 0);
}

TEST_F(KeyFile, OneThatCannotBeOpenedIsNamedWithTheCause) {
  EXPECT_REFUSED(KeyFileReader(Path("absent")), "/absent: No such file");
  EXPECT_REFUSED(KeyFileReader(Path("")), "Is a directory");
}

TEST(KeyLine, OrdinaryVariantsGiveTheCleanResult) {
  const Request clean =
      ParseKeyLine(R"({"dtype":"int64","shape":[2,3],"dims":[1],"keep_dims":true})");
  for (
      const char* line : {
          R"( {"keep_dims": true, "dims": [1], "shape": [2, 3], "dtype": "torch.int64"} )",
          R"({"dtype":"LONG","shape":"2x3","dims":1,"keepdims":1,"strides":null,"order":"C"})",
          R"({"dtype":"<i8","shape":[2.0,"3"],"dims":["1"],"keepDims":true,"order":99})",
          R"({"x":{"shape":[[9],{"dims":1.5}]},"dtype":"long","shape":[2,3],"dims":1,"keepdim":1})",
          R"({"dtype":"long","x":[null,true,"z"],"shape":[2,3],"dims":1,"keepdim":1,"x":1e99})",
          R"({"words":[2,2,3,3,1,262144,1,99],"shape":[2,3],"dims":[1],"keep_dims":true})",
      }) {
    EXPECT_EQ(ParseKeyLine(line), clean) << line;
  }
}

TEST(KeyLine, AnythingAmbiguousIsRefusedWithItsCause) {
  for (const auto& [line, cause] : std::initializer_list<std::pair<std::string, const char*>>{
           {"[2,3]", "one JSON object a line"},
           {"{}", R"(neither "shape" nor "words")"},
           {R"({"shape":[2]})", R"(no "dtype")"},
           {R"({"dtype":"int","shape":[2],"shape":[3]})", R"("shape" is given twice)"},
           {R"({"dtype":"int","shape":[2.5]})", R"(integers, but has "2.5")"},
           {R"({"dtype":"int","shape":[9007199254740993.0]})", "64-bit integers"},
           {R"({"dtype":"int","shape":[9223372036854775808]})", "64-bit integers"},
           {R"({"dtype":"int","shape":[null,2]})", "but has null"},
           {R"({"dtype":"int","shape":[[2]]})", "but has a list"},
           {R"({"dtype":"int","shape":["2x3"]})", R"(but has "2x3")"},
           {R"({"dtype":"int","shape":{}})", "but has an object"},
           {R"({"dtype":true,"shape":[2]})", R"("dtype" must be a name)"},
           {R"({"dtype":"int","shape":[2],"dims":[0],"keep_dims":"no"})", "true or false"},
           {R"({"dtype":"int","shape":[2],"keep_dims":true})", R"(no "dims")"},
           {R"({"dtype":"int","shape":[2],"dims":[1]})", "axis 1 is out of range"},
           {R"({"words":[0,8192,1,99],"dtype":"int"})", R"("dtype" contradicts "words")"},
           {Concat(kScalar, kScalar), "not valid JSON at column 24"},
           {Concat(kScalar, '\0', kScalar), "NUL"}}) {
    EXPECT_REFUSED(ParseKeyLine(line), cause);
  }
}

using TraceFile = KeyFile;

TEST_F(TraceFile, ABundledOneHasItsRecordedLength) {
  const Trace trace = LoadTrace(SHAPECACHE_SOURCE_DIR "/tests/data/traces/resnet50.keys.jsonl.gz");
  EXPECT_EQ(trace.name, "resnet50");
  EXPECT_EQ(trace.keys.size(), 1453 + 1244);
  EXPECT_EQ(trace.order.size(), 128400);
}

TEST_F(TraceFile, TheOrderCountsLinesAndDefaultsToEachKeyOnce) {
  const std::string path = Write(Concat(kScalar, "\n\n", kScalar), "t.keys.jsonl");
  EXPECT_THAT(LoadTrace(path).order, ElementsAre(0, 1));
  Write(Gzip({"\2\0\0\0\0\0\0\0\2\0\0\0", 12}), "t.order.u32.gz");
  EXPECT_THAT(LoadTrace(path).order, ElementsAre(1, 0, 1));
}

TEST_F(TraceFile, AFaultNamesItsFile) {
  const std::string path = Write(kScalar, "t.keys.jsonl");
  Write({"\1\0\0\0", 4}, "t.order.u32");
  EXPECT_REFUSED(LoadTrace(path), "t.order.u32: request 0 names line 1");
  Write({"\0\0\0\0\0", 5}, "t.order.u32");
  EXPECT_REFUSED(LoadTrace(path), "not a multiple of 4");
  EXPECT_REFUSED(LoadTrace(Write("\n{}", "bad.jsonl")), "bad.jsonl: line 2: ");
}

}  // namespace
}  // namespace shapecache::text
