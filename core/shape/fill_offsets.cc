// An offset table is one small tile, repeated with a different base added each time. The tile is
// the table's own start and stays in the L1 cache, so the fill runs at the speed of its stores.
#include <algorithm>
#include <cstddef>

#include "core/shape/tad_plan.h"

namespace shapecache::internal {
namespace {

constexpr int64_t kMaxTile = 1024;  // Offsets.

[[gnu::always_inline]] inline void CopyAddingLoop(const int64_t* __restrict from, int64_t count,
                                                  int64_t base, int64_t* __restrict to) noexcept {
  // At -O2, g++ 12 vectorises only loops of a fixed length.
  constexpr int64_t kBatch = 8;
  int64_t done = 0;
  for (; done + kBatch <= count; done += kBatch) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < kBatch; ++i) to[done + i] = from[done + i] + base;
  }
  for (; done < count; ++done) to[done] = from[done] + base;
}

#ifdef __x86_64__
// SSE2's 16-byte stores take almost twice as long as memset. Not target_clones, whose ifunc runs
// before a sanitizer has started.
[[gnu::target("avx2")]] void CopyAddingAvx2(const int64_t* __restrict from, int64_t count,
                                            int64_t base, int64_t* __restrict to) noexcept {
  CopyAddingLoop(from, count, base, to);
}
#endif

void CopyAdding(const int64_t* __restrict from, int64_t count, int64_t base,
                int64_t* __restrict to) noexcept {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return CopyAddingAvx2(from, count, base, to);
#endif
  CopyAddingLoop(from, count, base, to);
}

// Grows the `row` offsets at the start of `table` to `rows` such rows, by doubling.
void RepeatRow(int64_t* table, int64_t row, int64_t rows, int64_t stride) noexcept {
  for (int64_t done = 1; done < rows; done *= 2) {
    CopyAdding(table, std::min(done, rows - done) * row, done * stride, table + done * row);
  }
}

// The first `rows` steps along one axis, each with the `row` offsets of all axes inside it.
struct Tile {
  const int64_t* offsets;
  int64_t row;
  int64_t rows;
  std::atomic<uint64_t>* progress;
};

// Covers `axes`, of which the last is the tile's, from `out` on. Returns the end.
// NOLINTNEXTLINE(misc-no-recursion): one level per axis.
int64_t* LayTiles(const Tile& tile, std::span<const OuterAxis> axes, int64_t base,
                  int64_t* out) noexcept {
  const auto [extent, stride] = axes.front();
  if (axes.size() > 1) {
    for (int64_t i = 0; i < extent; ++i) {
      out = LayTiles(tile, axes.subspan(1), base + i * stride, out);
    }
    return out;
  }
  for (int64_t i = 0; i < extent; i += tile.rows) {
    const int64_t count = std::min(tile.rows, extent - i) * tile.row;
    if (out != tile.offsets) CopyAdding(tile.offsets, count, base + i * stride, out);
    out += count;
    if (tile.progress != nullptr) ShowProgress(*tile.progress);
  }
  return out;
}

}  // namespace

void FillOffsets(std::span<const OuterAxis> outer, std::span<int64_t> table,
                 std::atomic<uint64_t>* progress) noexcept {
  if (table.empty()) return;
  table[0] = 0;
  for (int64_t row = 1; !outer.empty(); outer = outer.first(outer.size() - 1)) {
    const auto [extent, stride] = outer.back();
    const int64_t rows = std::min(extent, kMaxTile / row);
    RepeatRow(table.data(), row, rows, stride);
    if (rows < extent) {
      LayTiles({table.data(), row, rows, progress}, outer, 0, table.data());
      return;
    }
    row *= extent;
  }
}

}  // namespace shapecache::internal
