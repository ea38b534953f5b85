#include "core/pool/huge_pages.h"

#include <span>

#include "core/os/mapping.h"

namespace shapecache::internal {
namespace {

// The TLB covers about this much on small pages.
constexpr size_t kLargeIndexBytes = size_t{8} << 20;
constexpr int kPagesPerCall = 4;

std::span<std::byte> BytesOf(const Arena& arena, Range range) {
  return {&arena.view().At<std::byte>(OffsetAt(range.begin)), range.size()};
}

constexpr Range ExtentOf(size_t page) { return {page * kHugePage, (page + 1) * kHugePage}; }

}  // namespace

HugePages::HugePages(const Arena& arena)
    : arena_(arena),
      tried_(arena.size() / kHugePage),
      next_index_page_((arena.heap().begin + kLargeIndexBytes) / kHugePage) {}

void HugePages::PrepareTable(Range table, const std::function<void()>& progress) {
  for (size_t page = table.begin / kHugePage; page * kHugePage < table.end; ++page) {
    const Range part = table.Intersect(ExtentOf(page));
    if (table.size() >= kHugePage && part.size() >= kHugePage / 2) Collapse(page);
    Prefault(BytesOf(arena_, part), progress);
  }
}

void HugePages::NoteEntry(Offset entry) noexcept {
  if (BytesTo(entry) / kHugePage >= next_index_page_.load()) index_due_ = true;
}

void HugePages::CoverIndex(Range small_zone, size_t node_bytes) noexcept {
  if (!index_due_.exchange(false)) return;
  const size_t end = small_zone.end / kHugePage + 1;
  next_index_page_ = end;
  int budget = kPagesPerCall;
  const auto cover = [&](size_t first, size_t past) {
    for (size_t page = first; page < past && budget > 0; ++page) budget -= Collapse(page) ? 1 : 0;
  };
  cover(0, end);  // The roots too.
  cover((arena_.size() - node_bytes) / kHugePage, tried_.size());
  if (budget == 0) index_due_ = true;
}

bool HugePages::Collapse(size_t page) noexcept {
  if (page >= tried_.size() || tried_[page].exchange(true)) return false;
  CollapseIntoHugePage(BytesOf(arena_, ExtentOf(page)).data());
  return true;
}

}  // namespace shapecache::internal
