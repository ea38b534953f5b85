#include "client/examples/libnd4j/native_ops.h"

#include <cstdlib>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/test_daemon.h"

namespace shapecache::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Longs = std::vector<sd::LongType>;

// The entry points connect once per process, so all tests share one daemon.
const TestDaemon& Daemon() {
  static const TestDaemon daemon;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): these tests start no thread.
  setenv("SHAPECACHE_RUNTIME_DIR", daemon.runtime_dir().c_str(), 1);
  return daemon;
}

class NativeOps : public ::testing::Test {
 protected:
  const Client other_worker = Daemon().Connect();
};

Longs Read(const void* values, size_t count) {
  const auto* const first = static_cast<const sd::LongType*>(values);
  return {first, first + count};
}

TEST_F(NativeOps, FieldsAndWordsGiveOneSharedBuffer) {
  Longs words = {2, 2, 3, 1, 2, 8192 + flags::kView, 1, 102};

  const OpaqueConstantShapeBuffer buffer =
      shapeBufferEx(2, &words[1], &words[3], DType::kFloat32, 'f', 1, words[5]);

  ASSERT_NE(buffer, nullptr) << lastErrorMessage();
  EXPECT_TRUE(buffer->is_shared());
  EXPECT_EQ(Read(getConstantShapeBufferPrimary(buffer), 8), words);
  EXPECT_EQ(shapeBufferEx(2, &words[1], nullptr, DType::kFloat32, 'f', 1, flags::kView), buffer);
  EXPECT_EQ(cacheAndStoreShapeBuffer(words.data()), buffer);
}

TEST_F(NativeOps, ReadsEmptyShapesAndBothFormsOfAScalar) {
  Longs short_scalar = {0, 8192, 1, 99};
  Longs scalar = {0, 0, 1, 8192, 1, 99};
  Longs extents_and_strides = {4, 1};

  EXPECT_THAT(cacheAndStoreShapeBuffer(short_scalar.data())->words(), ElementsAre(0, 8192, 1, 99));
  EXPECT_EQ(cacheAndStoreShapeBuffer(scalar.data()),
            shapeBufferEx(0, nullptr, nullptr, DType::kFloat32, 'c', 1, 0));
  EXPECT_THAT(shapeBufferEx(1, &extents_and_strides[0], &extents_and_strides[1], DType::kFloat32,
                            'c', 1, flags::kEmpty)
                  ->words(),
              ElementsAre(1, 4, 0, 8200, 1, 99));
}

TEST_F(NativeOps, PackSurvivesAClearThatLeavesThePoolAlone) {
  const Longs words = {2, 2, 5, 5, 1, 8192, 1, 99};
  sd::LongType axis = 0;
  other_worker.GetOrCreateTad(NumberedShape(1), {0});
  OpaqueTadPack* const pack = tadOnlyShapeInfo(words.data(), &axis, 1);
  ASSERT_NE(pack, nullptr) << lastErrorMessage();

  deleteTadPack(pack);
  clearTADCache();
  clearShapeCache();

  EXPECT_TRUE(other_worker.Exists(NumberedShape(1), {0}));
  EXPECT_EQ(tadOnlyShapeInfo(words.data(), &axis, 1), pack);
  EXPECT_THAT(Read(getPrimaryShapeInfo(pack), getShapeInfoLength(pack)),
              ElementsAre(1, 2, 5, 8192, 5, 99));
  EXPECT_THAT(Read(getPrimaryOffsets(pack), getNumberOfTads(pack)), ElementsAre(0, 1, 2, 3, 4));
}

TEST_F(NativeOps, CountersAreThoseOfThePool) {
  other_worker.GetOrCreate(NumberedShape(2));
  other_worker.GetOrCreateTad(Shape::Dense(DType::kInt8, {100, 7}), {1});

  const Stats stats = other_worker.Stats();

  EXPECT_EQ(getShapeCachedEntries(), stats.shapes.entries);
  EXPECT_EQ(getShapeCachedBytes(), stats.shapes.bytes);
  EXPECT_EQ(getShapePeakCachedEntries(), stats.shapes.peak_entries);
  EXPECT_EQ(getShapePeakCachedBytes(), stats.shapes.peak_bytes);
  EXPECT_EQ(getTADCachedEntries(), stats.tads.entries);
  EXPECT_EQ(getTADCachedBytes(), stats.tads.bytes);
  EXPECT_EQ(getTADPeakCachedEntries(), stats.tads.peak_entries);
  EXPECT_EQ(getTADPeakCachedBytes(), stats.tads.peak_bytes);
}

TEST_F(NativeOps, FailureIsReportedAsTheLastError) {
  Longs bad_rank = {1234};
  Longs vector = {1, 3, 1, 8192, 1, 99};
  sd::LongType axis = 4;

  EXPECT_EQ(cacheAndStoreShapeBuffer(bad_rank.data()), nullptr);
  EXPECT_EQ(lastErrorCode(), 1);
  EXPECT_THAT(lastErrorMessage(), HasSubstr("1234"));
  EXPECT_EQ(tadOnlyShapeInfo(vector.data(), &axis, 1), nullptr);
  EXPECT_THAT(lastErrorMessage(), HasSubstr("axis 4"));
  EXPECT_NE(cacheAndStoreShapeBuffer(vector.data()), nullptr);
  EXPECT_EQ(lastErrorCode(), 0);
}

}  // namespace
}  // namespace shapecache::test
