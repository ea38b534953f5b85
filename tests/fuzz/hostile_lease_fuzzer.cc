// The input is what a client writes into its lease, as pairs of 32-bit words: where, and what. The
// pool must stay sound, keep what an honest client holds, and never count backwards.
#include <array>
#include <cstring>
#include <span>

#include "tests/fuzz/require.h"
#include "tests/unit/pool/in_process_worker.h"

namespace shapecache::internal {
namespace {

using test::Require;

// Runs everything in the pool that reads leases. Refusals are fine: a client may hold everything.
void Exercise(Pool& pool, int64_t round) {
  try {
    for (int64_t i = 0; i < 3; ++i) pool.GetOrCreate(TadKey(Rows(500 << 2 * i, round), {1}, false));
    if (round % 2 == 1) pool.Clear({});
  } catch (const Error& error) {
    Require(error.code() != ErrorCode::kInvalidArgument, "valid keys stay valid");
  }
  for (const ClientInfo& client : pool.Clients()) {
    Require(pool.List({.held_by = client.id}).entries.size() <= client.handles,
            "a cell holds one entry at most");
  }
}

void Scribble(std::span<const std::byte> input) {
  constexpr size_t kWritesPerRound = 16;
  constexpr size_t kLeaseWords = LeaseLayout::SizeFor(InProcessWorker::kCells) / sizeof(uint32_t);
  Pool pool({.memory_limit = kMinMemoryLimit, .fork_patience = {}});
  InProcessWorker honest(pool);
  InProcessWorker hostile(pool);
  const Shape shape = Rows(10, 0);
  const Key key = TadKey(shape, {1}, false);
  const Record& held = honest.Hold(key, 0);
  hostile.Ask(ShapeKey(shape));

  uint64_t hits = 0;
  for (int64_t round = 1; !input.empty(); ++round) {
    for (size_t i = 0; i < kWritesPerRound && !input.empty(); ++i) {
      std::array<uint32_t, 2> write{};
      const size_t size = std::min(input.size(), sizeof write);
      std::memcpy(write.data(), input.data(), size);
      input = input.subspan(size);
      reinterpret_cast<uint32_t*>(&hostile.layout())[write[0] % kLeaseWords] = write[1];
    }
    Exercise(pool, round);
    const PoolStats stats = pool.Stats();
    Require(stats.memory.held_bytes <= stats.memory.used_bytes, "only records count as held");
    Require(std::exchange(hits, stats.shapes.hits) <= stats.shapes.hits, "hits never fall");
    Require(honest.Find(key, 1) == &held && held.offsets().back() == 18, "held means valid");
  }
  pool.CheckInvariants();
}

}  // namespace
}  // namespace shapecache::internal

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  shapecache::internal::Scribble(std::as_bytes(std::span(data, size)));
  return 0;
}
