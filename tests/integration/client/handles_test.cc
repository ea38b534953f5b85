// Handles as values, what a client counts, and its aids to debugging.
#include <cstdlib>
#include <sstream>
#include <thread>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "core/text/key_file.h"
#include "tests/support/test_daemon.h"

namespace shapecache::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

template <typename Handle>
concept HasWords = requires(Handle&& handle) { std::forward<Handle>(handle).words().data(); };
template <typename Handle>
concept HasOffsets = requires(Handle&& handle) { std::forward<Handle>(handle).offsets().data(); };
static_assert(HasWords<const ShapeRef&> && !HasWords<ShapeRef>);
static_assert(HasOffsets<const TadRef&> && !HasOffsets<TadRef>);
static_assert(!HasWords<decltype(TadRef().shape())>);

std::vector<text::Request> ReadKeys(const std::string& path) {
  std::vector<text::Request> requests;
  text::KeyFileReader reader(path);
  while (const auto line = reader.Next()) requests.push_back(line->request);
  return requests;
}

class Handles : public testing::Test {
 protected:
  // A client that was made while `name` was set.
  Client ConnectWith(const char* name, const std::string& value) {
    const ScopedVariable variable(name, value);
    return daemon.Connect();
  }

  TestDaemon daemon;
  Client client = daemon.Connect();
  const Shape matrix = Shape::Dense(DType::kFloat32, {2, 3});
};

TEST_F(Handles, EverySpellingOfAKeyIsOneEntry) {
  const long long words[] = {2, 2, 3, 3, 1, 8192, 1, 99};  // NOLINT(google-runtime-int)
  const ShapeRef shape = client.GetOrCreate(matrix);
  const ShapeRef same = client.GetOrCreate(RawWords(words, 8));
  const TadRef rows = client.GetOrCreateTad(shape, {1});
  const TadRef same_rows = client.GetOrCreateTad(matrix, {-1, 1});
  const ShapeRef row = client.GetOrCreate(rows.shape());

  EXPECT_EQ(shape.words().data(), same.words().data());
  EXPECT_EQ(rows.dims().data(), same_rows.dims().data());
  EXPECT_EQ(row.words().data(), rows.shape().words().data());
  EXPECT_EQ(shape.id(), matrix.id());
  EXPECT_NE(rows.id(), client.GetOrCreateTad(matrix, {1}, true).id());
}

TEST_F(Handles, CompareByContentsAndPrint) {
  const TadRef rows = client.GetOrCreateTad(matrix, {1});

  EXPECT_LT(client.GetOrCreateTad(matrix, {0}), rows);
  EXPECT_NE(client.GetOrCreateTad(matrix, {1}, true), rows);
  EXPECT_LT(rows.shape(), client.GetOrCreate(matrix));
  EXPECT_EQ(testing::PrintToString(rows),
            "2 TADs along [1], each float32[3] strides=[1] order=c ews=1");
}

TEST_F(Handles, EmptyOnesAreHarmless) {
  TadRef rows = client.GetOrCreateTad(matrix, {1});
  const TadRef taken = std::exchange(rows, {});

  EXPECT_FALSE(rows || rows.is_shared());
  EXPECT_EQ(rows.count(), 0);
  EXPECT_TRUE(rows.shape().words().empty());
  EXPECT_LT(rows, taken);
  EXPECT_THROW(client.GetOrCreate(ShapeRef()), Error);
}

TEST_F(Handles, CopiesOnManyThreadsShareOneHold) {
  for (int round = 0; round < 50; ++round) {
    ShapeRef row = client.GetOrCreateTad(matrix, {1}).shape();
    ASSERT_EQ(client.LocalStats().handles, 1);
    std::vector<std::jthread> threads(3);
    for (std::jthread& thread : threads) {
      thread = std::jthread([row] { EXPECT_THAT(row.words(), ElementsAre(1, 3, 1, 8192, 1, 99)); });
    }
    row = {};
  }
  EXPECT_EQ(client.LocalStats().handles, 0);
  EXPECT_EQ(client.Stats().memory.held_bytes, 0);
}

TEST_F(Handles, HitsAndMissesAreCountedExactly) {
  {
    const ShapeRef first = client.GetOrCreate(matrix);
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 10000; ++i) client.GetOrCreate(matrix);
      });
    }
  }
  for (int i = 0; i < 3; ++i) daemon.Connect().GetOrCreateTad(matrix, {0});

  const Stats stats = client.Stats();
  EXPECT_EQ(stats.shapes, (CacheStats{2, 112, 2, 112, 40000, 1, 0}));
  EXPECT_EQ(stats.tads, (CacheStats{1, 24, 1, 24, 2, 1, 0}));
  EXPECT_EQ(client.LocalStats().hits, 40000);
  EXPECT_EQ(client.LocalStats().misses, 1);
  EXPECT_TRUE(Eventually([&] { return client.Stats().clients == 1; }));
}

TEST_F(Handles, ExistsCreatesAndCountsNothing) {
  EXPECT_FALSE(client.Exists(matrix));
  EXPECT_FALSE(client.Exists(matrix, {1}));
  client.GetOrCreateTad(matrix, {1});

  EXPECT_TRUE(client.Exists(matrix, {-1}));
  EXPECT_FALSE(client.Exists(matrix, {1}, true));
  EXPECT_FALSE(client.Exists(matrix));
  EXPECT_EQ(client.Stats().tads.hits, 0);

  daemon.Kill();
  EXPECT_THROW(static_cast<void>(client.Exists(matrix, {1})), Error);
}

TEST_F(Handles, OneThreadCanUseTwoDaemons) {
  const TestDaemon other;
  const Client second = other.Connect();
  for (int i = 0; i < 200; ++i) {
    const ShapeRef here = client.GetOrCreate(matrix);
    const ShapeRef there = second.GetOrCreate(matrix);
    ASSERT_NE(here.words().data(), there.words().data());
  }
  EXPECT_EQ(client.Stats().shapes.hits, 199);
  EXPECT_EQ(second.Stats().shapes.hits, 199);
}

TEST_F(Handles, TraceRecordsHitsAndMissesAsAKeyFile) {
  const TempDir dir;
  const Client traced = ConnectWith("SHAPECACHE_TRACE", dir.path() + "/trace");
  traced.GetOrCreate(matrix);
  traced.GetOrCreate(matrix);
  traced.GetOrCreateTad(matrix, {-1}, true);

  const std::vector<int64_t> words(matrix.words().begin(), matrix.words().end());
  EXPECT_THAT(
      ReadKeys(dir.path() + "/trace"),
      ElementsAre(text::Request{words}, text::Request{words}, text::Request{words, {{1}}, true}));
}

TEST_F(Handles, TraceRecordsEveryPin) {
  const TempDir dir;
  const Client traced = ConnectWith("SHAPECACHE_TRACE", dir.path() + "/trace");
  for (int i = 0; i < 3; ++i) traced.Pin(matrix);
  for (int i = 0; i < 4; ++i) traced.PinTad(matrix, {-1});

  const std::vector<text::Request> requests = ReadKeys(dir.path() + "/trace");
  const std::vector<int64_t> words(matrix.words().begin(), matrix.words().end());
  EXPECT_EQ(std::ranges::count(requests, text::Request{words}), 3);
  EXPECT_EQ(std::ranges::count(requests, text::Request{words, {{1}}}), 4);
}

TEST_F(Handles, TrackingShowsWhereLiveOnesWereMade) {
  const Client tracked = ConnectWith("SHAPECACHE_TRACK_HANDLES", "1");
  std::vector<ShapeRef> leaked(3);
  for (ShapeRef& handle : leaked) handle = tracked.GetOrCreate(matrix);
  tracked.GetOrCreate(Shape::Vector(DType::kInt8, 777));

  std::ostringstream report;
  tracked.PrintHandles(report);

  EXPECT_THAT(report.str(), AllOf(HasSubstr("live shared handles: 3"), HasSubstr("3 made here"),
                                  HasSubstr("[2,2,3,3,1,8192,1,99]"), HasSubstr("client_test"),
                                  Not(HasSubstr("1,777,"))));
}

}  // namespace
}  // namespace shapecache::test
