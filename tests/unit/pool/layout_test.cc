// Released libraries read these layouts. If a test here fails, the change needs a new version, and
// the daemon must go on serving the old one.
#include <cstddef>
#include <cstring>
#include <numeric>
#include <vector>

#include <gmock/gmock.h>

#include "core/arena/lease_file.h"
#include "core/wire/handshake.h"
#include "core/wire/messages.h"
#include "core/wire/miss_queue.h"
#include "tests/unit/pool/in_process_worker.h"

namespace shapecache::internal {
namespace {

using testing::ElementsAre;

Words WordsAt(const void* address, size_t bytes) {
  return {static_cast<const int64_t*>(address), bytes / sizeof(int64_t)};
}

std::vector<int64_t> Copy(Words words) { return {words.begin(), words.end()}; }

TEST(LayoutVersion1, HasTheseStructures) {
  ASSERT_EQ(kLayoutVersion, 1);
  EXPECT_THAT((std::vector{offsetof(ArenaHeader, layout_version), offsetof(ArenaHeader, generation),
                           offsetof(ArenaHeader, seed), offsetof(ArenaHeader, roots)}),
              ElementsAre(8, 16, 24, 576));
  EXPECT_THAT((std::vector{offsetof(Record, axes), offsetof(Record, kind),
                           offsetof(Record, word_count), sizeof(Record), sizeof(Node)}),
              ElementsAre(8, 12, 13, 16, 32));
  EXPECT_THAT((std::vector{offsetof(LeaseLayout, threads_used), offsetof(LeaseLayout, acknowledged),
                           offsetof(LeaseLayout, holds_everything),
                           offsetof(LeaseLayout, fallbacks), offsetof(LeaseLayout, old_arena_bytes),
                           offsetof(LeaseLayout, hits), sizeof(LeaseLayout), sizeof(LeaseCell)}),
              ElementsAre(4, 8, 12, 16, 48, 64, 65600, 4));
  EXPECT_THAT((std::vector{std::bit_cast<uint32_t>(Link::ToRecord(Offset{5})),
                           std::bit_cast<uint32_t>(Link::ToNode(Offset{5})),
                           std::bit_cast<uint32_t>(Link::ToMarkedRecord(Offset{5}))}),
              ElementsAre(20, 21, 22));
  EXPECT_EQ(kBranchLevels, 10);
}

TEST(LayoutVersion1, HasThisHash) {
  HashSeed seed{.multiplier = 0x9e3779b97f4a7c15};
  std::iota(seed.masks.begin(), seed.masks.end(), 0x0123456789abcdef);

  EXPECT_EQ(HashKey(seed, TadKey(Numbered(0), {1}, true)), 1670418578414678645U);
}

TEST(LayoutVersion1, HasThisPack) {
  Pool pool({.memory_limit = kMiB});
  const Interned pack = pool.GetOrCreate(TadKey(Rows(3, 0), {1}, false));
  const auto distance_to = [&](const void* part) {
    return static_cast<const char*>(part) - reinterpret_cast<const char*>(&*pack.entry);
  };

  EXPECT_THAT(Copy(WordsAt(&*pack.entry + 1, 13 * sizeof(int64_t))),
              ElementsAre(2, 3, 2, 2, 1, 8192, 1, 99, distance_to(&pack.entry->tad_shape()),
                          distance_to(&pack.entry->table()),
                          distance_to(pack.entry->offsets().data()), 3, 1));
  EXPECT_EQ(pack.entry->size(), 128);
}

TEST(ProtocolVersion1, HasThisRequest) {
  FrameWriter request(FrameType::kIntern);
  PutKey(request, TadKey(Rows(3, 0), {1}, true));
  const std::span<const std::byte> bytes = request.Finish(7);

  EXPECT_THAT(
      Copy(WordsAt(bytes.data(), bytes.size())),
      ElementsAre(0x0002'0001'43504853, 0x48'00000007, 0x2'000008'02, 2, 3, 2, 2, 1, 8192, 1, 99));
}

TEST(ProtocolVersion2, HasThisHelloAndWelcome) {
  const auto words = [](FrameWriter frame) {
    const std::span<const std::byte> bytes = frame.Finish(0);
    return Copy(WordsAt(bytes.data(), bytes.size()));
  };

  EXPECT_THAT(words(HelloFrame({.name = "a", .features = 1})),
              ElementsAre(0x0001'0002'43504853, 0x38'00000000, 0, 1, 'a', 2, 1, 1, 1));
  EXPECT_THAT(words(WelcomeFrame({.max_handles = 7,
                                  .max_pins = 8,
                                  .generation = 9,
                                  .terms = {.protocol = 2, .layout = 1, .features = 1}})),
              ElementsAre(0x0001'0002'43504853, 0x28'00000000, 7, 8, 9, 1, 1));
  EXPECT_THAT(words(FrameWriter(FrameType::kFork, 2)), ElementsAre(0x0005'0002'43504853, 0));
}

TEST(ProtocolVersion2, AddsTheseFieldsWhereVersion1HadPadding) {
  EXPECT_EQ(offsetof(LeaseLayout, has_forked), 56);
  EXPECT_EQ(offsetof(LeaseLayout, old_arena_copy_kib), 60);
  EXPECT_EQ(offsetof(ArenaHeader, fill_progress), 600);
}

TEST(LeaseFile, IsAWholeNumberOfTheLargestPages) {
  for (const uint32_t holds : {1U, 8184U, 8185U, 65536U}) {
    const size_t size = SealedFileSize(CreateLeaseFile(1, holds).get());
    EXPECT_EQ(size % (64 << 10), 0) << holds;
    EXPECT_GE(HoldsThatFit(size), holds);
    EXPECT_LT(HoldsThatFit(size - (64 << 10)), holds);
  }
}

TEST(ProtocolVersion2, HasThisMissQueue) {
  EXPECT_THAT((std::vector{offsetof(MissQueueLayout, tail), offsetof(MissQueueLayout, head),
                           offsetof(MissQueueLayout, reading), offsetof(MissQueueLayout, refusals),
                           offsetof(MissQueueLayout, words), sizeof(MissQueueLayout)}),
              ElementsAre(0, 64, 128, 132, 192, kMiB));
}

}  // namespace
}  // namespace shapecache::internal
