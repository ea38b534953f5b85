#include "shapecache/device_mirror.h"

#include <algorithm>
#include <atomic>
#include <latch>
#include <thread>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/test_daemon.h"

namespace shapecache::test {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::ElementsAreArray;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Copy = std::shared_ptr<const void>;

constexpr int kThreads = 8;

std::vector<int64_t> Read(const Copy& copy, size_t count) {
  const auto* const first = static_cast<const int64_t*>(copy.get());
  return {first, first + count};
}

void OnThreads(const std::function<void(int)>& body) {
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int i = 0; i < kThreads; ++i) threads.emplace_back(body, i);
}

// A mirror whose device is the heap.
class DeviceMirrorTest : public ::testing::Test {
 protected:
  DeviceMirror NewMirror() {
    return {[this](int device, std::span<const int64_t> values) -> void* {
              if (!before_upload(device)) return nullptr;
              auto* const copy = new int64_t[values.size()];
              std::ranges::copy(values, copy);
              ++uploads;
              return copy;
            },
            [this](int device, void* address) {
              delete[] static_cast<int64_t*>(address);
              last_freed_device = device;
              ++frees;
            }};
  }

  void TearDown() override { EXPECT_EQ(frees, uploads); }

  std::function<bool(int)> before_upload = [](int /*device*/) { return true; };
  std::atomic<int> uploads = 0;
  std::atomic<int> frees = 0;
  std::atomic<int> last_freed_device = -1;
  const TestDaemon daemon;
  const Client client = daemon.Connect();
  const ShapeRef matrix = client.GetOrCreate(Shape::Dense(DType::kFloat32, {3, 4}));
  const DeviceMirror mirror = NewMirror();
};

TEST_F(DeviceMirrorTest, UploadsOnceAndFreesAfterTheLastUser) {
  Copy first = mirror.Words(matrix, 3);
  Copy second = mirror.Words(client.GetOrCreate(matrix), 3);
  EXPECT_EQ(first, second);
  EXPECT_EQ(uploads, 1);

  first.reset();
  EXPECT_EQ(frees, 0);
  EXPECT_THAT(Read(second, 8), ElementsAreArray(matrix.words()));
  second.reset();
  EXPECT_EQ(frees, 1);
  EXPECT_EQ(last_freed_device, 3);

  EXPECT_THAT(Read(mirror.Words(matrix, 3), 8), ElementsAreArray(matrix.words()));
  EXPECT_EQ(uploads, 2);
}

TEST_F(DeviceMirrorTest, IsKeyedByIdAndDevice) {
  const TempDir no_daemon;
  const ShapeRef private_matrix =
      Client::Connect({.runtime_dir = no_daemon.path()}).GetOrCreate(matrix);
  const TadRef rows = client.GetOrCreateTad(matrix, {1});

  const Copy words = mirror.Words(matrix, 0);

  EXPECT_EQ(mirror.Words(private_matrix, 0), words);
  EXPECT_NE(mirror.Words(matrix, 1), words);
  EXPECT_THAT(Read(mirror.Offsets(rows, 0), 3), ElementsAre(0, 4, 8));
  EXPECT_THAT(Read(mirror.Words(rows.shape(), 0), 6), ElementsAre(1, 4, 1, 8192, 1, 99));
}

TEST_F(DeviceMirrorTest, CopyOutlivesItsHandleAndItsMirror) {
  const Copy offsets = NewMirror().Offsets(client.GetOrCreateTad(matrix, {0}), 0);

  EXPECT_EQ(frees, 0);
  EXPECT_THAT(Read(offsets, 4), ElementsAre(0, 1, 2, 3));
}

TEST_F(DeviceMirrorTest, RacingUsersShareOneUpload) {
  std::latch started(kThreads);
  before_upload = [&](int /*device*/) {
    started.wait();
    return true;
  };
  std::vector<Copy> copies(kThreads);

  OnThreads([&](int thread) {
    started.count_down();
    copies[thread] = mirror.Words(matrix, 0);
  });

  EXPECT_EQ(uploads, 1);
  EXPECT_THAT(copies, Each(copies[0]));
}

TEST_F(DeviceMirrorTest, LiveUsersAgreeWhileOthersComeAndGo) {
  OnThreads([&](int /*thread*/) {
    for (int i = 0; i < 2000; ++i) {
      const Copy copy = mirror.Words(matrix, 0);
      std::this_thread::yield();
      ASSERT_EQ(mirror.Words(matrix, 0), copy);
      ASSERT_EQ(Read(copy, 2)[1], 3);
    }
  });
}

TEST_F(DeviceMirrorTest, SlowUploadBlocksNoOtherCopy) {
  std::latch uploading(1);
  std::latch other_done(1);
  before_upload = [&](int device) {
    if (device != 0) return true;
    uploading.count_down();
    other_done.wait();
    return true;
  };
  const std::jthread slow([&] { EXPECT_NE(mirror.Words(matrix, 0), nullptr); });

  uploading.wait();
  EXPECT_NE(mirror.Words(matrix, 1), nullptr);
  other_done.count_down();
}

TEST_F(DeviceMirrorTest, FailedUploadIsReportedAndTriedAgain) {
  const auto upload = [&] { return mirror.Words(matrix, 2); };

  before_upload = [](int /*device*/) { return false; };
  EXPECT_THAT(upload, ThrowsMessage<Error>(HasSubstr("64 bytes to device 2")));
  before_upload = [](int /*device*/) -> bool { throw std::runtime_error("device lost"); };
  EXPECT_THAT(upload, ThrowsMessage<std::runtime_error>("device lost"));
  before_upload = [](int /*device*/) { return true; };
  EXPECT_NE(upload(), nullptr);
}

TEST_F(DeviceMirrorTest, UploadsNothingForNothing) {
  const TadRef no_rows = client.GetOrCreateTad(Shape::Dense(DType::kFloat32, {0, 4}), {1});

  EXPECT_EQ(mirror.Offsets(no_rows, 0), nullptr);
  EXPECT_THROW((void)mirror.Words(ShapeRef(), 0), Error);
  EXPECT_THROW((void)mirror.Offsets(TadRef(), 0), Error);
  EXPECT_THROW(DeviceMirror(nullptr, nullptr), Error);
  EXPECT_EQ(uploads, 0);
}

}  // namespace
}  // namespace shapecache::test
