// Large tables and large pools are on huge pages in a worker, and small ones are not.
#include <sys/mman.h>

#include <string>

#include <gtest/gtest.h>

#include "core/os/mapping.h"
#include "tests/support/test_daemon.h"

namespace shapecache::test {
namespace {

uint64_t HugeSharedBytes() {
  const std::string field = "ShmemPmdMapped:";
  const std::string memory = ReadFile("/proc/self/smaps_rollup");
  return std::stoull(memory.substr(memory.find(field) + field.size())) * 1_KiB;
}

// Asks the kernel directly, so that a fault of ours cannot make the tests skip.
bool KernelCollapsesSharedMemory() {
  constexpr size_t kSize = 2 * internal::kHugePage;
  constexpr int kCollapse = 25;
  const internal::UniqueFd file = internal::CreateMemoryFile("probe", internal::kHugePage);
  const internal::Mapping room = internal::Mapping::Private(kSize);
  std::byte* page = room.data() + -reinterpret_cast<uintptr_t>(room.data()) % internal::kHugePage;
  EXPECT_EQ(mmap(page, internal::kHugePage, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                 file.get(), 0),
            page);
  *page = std::byte{1};
  if (madvise(page, internal::kHugePage, kCollapse) != 0) return false;
  *page = std::byte{2};
  return HugeSharedBytes() > 0;
}

class HugePages : public testing::Test {
 protected:
  void SetUp() override {
    if (!KernelCollapsesSharedMemory()) GTEST_SKIP() << "this kernel refuses MADV_COLLAPSE";
  }

  void ReadTable(int64_t count) const {
    const TadRef pack =
        client.GetOrCreateTad(Shape::Dense(DType::kInt8, {count, count % 997}), {1});
    for (int64_t i = 0; i < count; i += 512) ASSERT_EQ(pack.offsets()[i], i * (count % 997));
  }

  TestDaemon daemon;
  const Client client = daemon.Connect();
};

TEST_F(HugePages, BackALargeTable) {
  ReadTable(1'000'000);

  EXPECT_GE(HugeSharedBytes(), 6_MiB);
}

TEST_F(HugePages, BackManyShapesAndLeaveTheirBytes) {
  const ShapeRef first = client.GetOrCreate(NumberedShape(0));
  daemon.Flood(16_MiB);

  EXPECT_EQ(Shape(first), NumberedShape(0));
  EXPECT_GE(HugeSharedBytes(), 2_MiB);
}

TEST_F(HugePages, AreNotUsedInASmallPool) {
  const ShapeRef first = client.GetOrCreate(NumberedShape(0));
  daemon.Flood(2_MiB);
  for (int64_t count = 200'000; count < 200'004; ++count) ReadTable(count);

  EXPECT_EQ(Shape(first), NumberedShape(0));
  EXPECT_EQ(HugeSharedBytes(), 0);
}

}  // namespace
}  // namespace shapecache::test
