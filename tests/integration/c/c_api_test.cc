#include <sstream>
#include <utility>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "shapecache.h"
#include "tests/support/test_daemon.h"

namespace shapecache::test {
namespace {

using ::testing::AllOf;
using ::testing::AnyOf;
using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::MatchesRegex;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;
using ::testing::UnorderedElementsAreArray;

std::vector<std::string> LinesOf(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream in(text);
  for (std::string line; std::getline(in, line);) lines.push_back(line);
  return lines;
}

struct Exports {
  std::vector<std::string> c;
  std::vector<std::string> others;
};

Exports ReadExports() {
  const Finished nm = RunProgram({SHAPECACHE_NM, "--dynamic", "--defined-only", "--demangle",
                                  "--format=just-symbols", SHAPECACHE_LIBRARY});
  EXPECT_EQ(nm.status, 0) << nm.err;
  Exports exports;
  for (const std::string& line : LinesOf(nm.out)) {
    const std::string name = line.substr(0, line.find('@'));
    (name.starts_with("shapecache_") ? exports.c : exports.others).push_back(name);
  }
  return exports;
}

TEST(CApi, WorksFromC99AndGivesTheSameIds) {
  const TestDaemon daemon;
  const TempDir empty;

  const Finished run =
      RunProgram({ProgramPath("c_api_checks"), daemon.runtime_dir(), empty.path()});

  ASSERT_EQ(run.status, 0) << run.err;
  const Shape matrix = Shape::Dense(DType::kFloat32, {2, 3});
  const TadRef rows = daemon.Connect().GetOrCreateTad(matrix, {-1}, /*keep_dims=*/true);
  EXPECT_EQ(run.out, matrix.id().ToString() + "\n" + rows.id().ToString() + "\n");
}

TEST(CApi, DTypesAreThoseOfCpp) {
  const std::vector<std::pair<int, std::string>> dtypes = {
      {SHAPECACHE_BOOL, "bool"},         {SHAPECACHE_FLOAT16, "float16"},
      {SHAPECACHE_FLOAT32, "float32"},   {SHAPECACHE_FLOAT64, "float64"},
      {SHAPECACHE_INT8, "int8"},         {SHAPECACHE_INT16, "int16"},
      {SHAPECACHE_INT32, "int32"},       {SHAPECACHE_INT64, "int64"},
      {SHAPECACHE_UINT8, "uint8"},       {SHAPECACHE_UINT16, "uint16"},
      {SHAPECACHE_UINT32, "uint32"},     {SHAPECACHE_UINT64, "uint64"},
      {SHAPECACHE_BFLOAT16, "bfloat16"}, {SHAPECACHE_UTF8, "utf8"},
      {SHAPECACHE_UTF16, "utf16"},       {SHAPECACHE_UTF32, "utf32"}};

  for (const auto& [value, name] : dtypes) EXPECT_EQ(DTypeName(static_cast<DType>(value)), name);
}

// The first frame of each stack that `program` prints.
std::vector<std::string> InnermostFrames(const std::string& program) {
  const TestDaemon daemon;
  const Finished run =
      RunProgram({ProgramPath(program)},
                 {"SHAPECACHE_RUNTIME_DIR=" + daemon.runtime_dir(), "SHAPECACHE_TRACK_HANDLES=1"});
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out, Not(AnyOf(HasSubstr("libshapecache"), HasSubstr("shapecache::"),
                                 HasSubstr("at shapecache_"))));
  std::vector<std::string> frames;
  bool innermost = false;
  for (const std::string& line : LinesOf(run.out)) {
    innermost |= line.find("made here") != std::string::npos;
    if (line.starts_with("    at ") && std::exchange(innermost, false)) frames.push_back(line);
  }
  return frames;
}

TEST(Library, PrintsLiveHandlesWithTheCallersNameAndNoneOfItsOwnFrames) {
  const auto in_the_caller = AllOf(SizeIs(6), Each(StartsWith("    at kernels::Leak(int) (")));

  EXPECT_THAT(InnermostFrames("leaking_client"), in_the_caller);
  EXPECT_THAT(InnermostFrames("leaking_client_static"), in_the_caller);
}

// A name may be added to the list. None may ever leave it.
TEST(Library, ExportsExactlyTheListedCFunctions) {
  const std::string listed =
      ReadFile(SHAPECACHE_SOURCE_DIR "/tests/integration/c/exported_c_symbols.txt");

  EXPECT_THAT(ReadExports().c, UnorderedElementsAreArray(LinesOf(listed)));
}

TEST(Library, ExportsNoForeignOrInternalName) {
  // A function of the namespace, a class's type information, or a version node.
  constexpr const char* kOwnName =
      "((typeinfo|typeinfo name|vtable) for )?shapecache::[^ (]+(\\(.*)?|SHAPECACHE_[0-9.]+";
  const std::vector<std::string> names = ReadExports().others;

  EXPECT_THAT(names, Contains("shapecache::Client::Stats() const"));
  EXPECT_THAT(names, Each(AllOf(MatchesRegex(kOwnName), Not(ContainsRegex("^[^(]*internal::")))));
}

TEST(Library, HasAVersionedSonameAndNeedsOnlyTheRuntime) {
  const Finished readelf = RunProgram({SHAPECACHE_READELF, "--dynamic", SHAPECACHE_LIBRARY});
  std::vector<std::string> needed = LinesOf(readelf.out);
  std::erase_if(needed,
                [](const std::string& line) { return !Value(line, HasSubstr("(NEEDED)")); });

  EXPECT_THAT(readelf.out, ContainsRegex("\\(SONAME\\)[^\n]*\\[libshapecache\\.so\\.[0-9]+\\]"));
  EXPECT_THAT(needed, Contains(HasSubstr("[libc.so")));
  EXPECT_THAT(
      needed,
      Each(ContainsRegex("\\[(ld-linux|lib(c|m|dl|pthread|gcc_s|stdc\\+\\+|(a|t|ub)san)\\.so)")));
}

}  // namespace
}  // namespace shapecache::test
