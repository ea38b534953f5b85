// Separate processes and one pool.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <fstream>
#include <sstream>
#include <vector>

#include <gmock/gmock.h>

#include "core/os/mapping.h"
#include "tests/support/raw_peer.h"
#include "tests/support/test_daemon.h"

namespace shapecache::test {
namespace {

using internal::Access;
using internal::Mapping;

// Where `address` lies in the arena's file, as the kernel has it; 0 if it is in no arena.
uintptr_t ArenaOffset(const void* address) {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    uintptr_t begin = 0;
    uintptr_t end = 0;
    char dash = 0;
    std::istringstream(line) >> std::hex >> begin >> dash >> end;
    const auto at = reinterpret_cast<uintptr_t>(address);
    if (begin <= at && at < end && line.find("shapecache-arena") != std::string::npos) {
      return at - begin;
    }
  }
  return 0;
}

// The parameter says whether all hashes are forced equal.
class Racing : public testing::TestWithParam<bool> {};

TEST_P(Racing, FirstRequestsMakeOneEntryAtOneOffset) {
  constexpr int kWorkers = 4;
  constexpr int kKeys = 200;
  struct Board {
    std::atomic<int> arrived;
    std::array<std::array<uintptr_t, size_t{2} * kKeys>, kWorkers> offsets;
  };
  const Mapping memory = Mapping::Shared(internal::CreateMemoryFile("board", sizeof(Board)).get(),
                                         sizeof(Board), Access::kReadWrite);
  auto& board = *reinterpret_cast<Board*>(memory.data());
  DaemonOptions options;
  if (GetParam()) options.flags = {"--test-collide-hashes"};
  const TestDaemon daemon(options);
  const auto key = [](int i) { return Shape::Dense(DType::kFloat32, {3000, 2 + i}); };

  std::vector<Process> workers;
  workers.reserve(kWorkers);
  for (auto& offsets : board.offsets) {
    workers.push_back(Process::Fork([&] {
      const Client client = daemon.Connect();
      for (int i = 0; i < kKeys; ++i) {
        // All set off together, every twenty keys.
        if (i % 20 == 0) ++board.arrived;
        if (!Eventually([&] { return board.arrived >= kWorkers * (i / 20 + 1); })) return 1;
        const ShapeRef shape = client.GetOrCreate(key(i));
        const TadRef rows = client.GetOrCreateTad(key(i), {1});
        if (Shape(shape) != key(i) || rows.offsets().back() != int64_t{2999} * (2 + i)) return 2;
        offsets[i] = ArenaOffset(shape.words().data());
        offsets[kKeys + i] = ArenaOffset(rows.dims().data());
      }
      return 0;
    }));
  }
  for (Process& worker : workers) ASSERT_EQ(worker.Wait(), 0);

  EXPECT_THAT(board.offsets, testing::Each(board.offsets[0]));
  EXPECT_THAT(board.offsets[0], testing::Each(testing::Gt(0)));
  const Stats stats = daemon.Connect().Stats();
  EXPECT_EQ(stats.shapes.entries, 2 * kKeys);
  EXPECT_EQ(stats.shapes.misses, kKeys);
  EXPECT_EQ(stats.tads.entries, kKeys);
  EXPECT_EQ(stats.tads.peak_bytes, kKeys * 3000 * 8);
  EXPECT_EQ(stats.tads.hits, (kWorkers - 1) * kKeys);
}

INSTANTIATE_TEST_SUITE_P(EqualHashes, Racing, testing::Bool());

TEST(Sharing, HitsGoOnWhileTheDaemonIsStopped) {
  TestDaemon daemon;
  const Client client = daemon.Connect();
  Process filler = Process::Fork([&] {
    const Client other = daemon.Connect();
    for (int i = 0; i < 100; ++i) other.GetOrCreateTad(other.GetOrCreate(NumberedShape(i)), {0});
    return 0;
  });
  ASSERT_EQ(filler.Wait(), 0);

  daemon.process().Pause();

  for (int i = 0; i < 10000; ++i) {
    ASSERT_TRUE(client.GetOrCreate(NumberedShape(i % 100)).is_shared());
    ASSERT_TRUE(client.GetOrCreateTad(NumberedShape(i % 100), {0}).is_shared());
  }
  EXPECT_TRUE(client.Exists(NumberedShape(0)));
  EXPECT_EQ(client.LocalStats().misses, 0);
}

TEST(Sharing, WorkerThatWritesThroughAHandleFailsAlone) {
  const TestDaemon daemon;
  const Shape shape = NumberedShape(0);
  Process writer = Process::Fork([&] {
    const ShapeRef handle = daemon.Connect().GetOrCreate(shape);
    const auto address = reinterpret_cast<uintptr_t>(handle.words().data());
    void* page = reinterpret_cast<void*>(address - address % getpagesize());
    if (mprotect(page, getpagesize(), PROT_READ | PROT_WRITE) == 0) return 1;
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    std::signal(SIGSEGV, SIG_DFL);  // A sanitizer has its own handler.
    *const_cast<volatile int64_t*>(handle.words().data()) = 9;
    return 2;
  });

  EXPECT_EQ(writer.Wait(), 128 + SIGSEGV);
  const Client client = daemon.Connect();
  EXPECT_TRUE(client.Exists(shape));
  EXPECT_EQ(Shape(client.GetOrCreate(shape)), shape);
}

TEST(Sharing, ArenasDescriptorAllowsNoChange) {
  const TestDaemon daemon;
  RawPeer peer(daemon.runtime_dir());
  peer.Attach();
  const int arena = peer.descriptors().at(0).get();
  const int uses = peer.descriptors().at(1).get();

  EXPECT_EQ(pwrite(arena, "x", 1, 0), -1);
  EXPECT_EQ(fallocate(arena, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, 4096), -1);
  EXPECT_THROW(Mapping::Shared(arena, 4096, Access::kReadWrite), Error);
  for (const int file : {arena, uses}) {
    EXPECT_EQ(ftruncate(file, 0), -1);
    EXPECT_EQ(fcntl(file, F_ADD_SEALS, internal::kSealFutureWrite), -1);
  }
}

}  // namespace
}  // namespace shapecache::test
