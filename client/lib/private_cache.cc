#include "client/lib/private_cache.h"

#include <algorithm>

#include "client/lib/private_copy.h"
#include "client/lib/process_lock.h"

namespace shapecache::internal {
namespace {

constexpr size_t kLargeBytes = size_t{64} << 10;
// About what the list and the index take for each copy.
constexpr size_t kBookkeepingBytes = 128;

size_t CostOf(const Held& copy) { return PrivateCopyBytes(*copy.record) + kBookkeepingBytes; }

}  // namespace

size_t PrivateCache::KeyHash::operator()(const Key& key) const noexcept {
  return HashKey(ProcessSeed(), key);
}

bool PrivateCache::KeyEqual::operator()(const Key& a, const Key& b) const noexcept {
  return a.kind == b.kind && a.axes == b.axes && std::ranges::equal(a.words, b.words);
}

PrivateCache::Shelf& PrivateCache::ShelfFor(const Held& copy) noexcept {
  return shelves_[CostOf(copy) < kLargeBytes ? 0 : 1];
}

Held PrivateCache::Find(const Key& key) {
  const auto found = index_.find(key);
  if (found == index_.end()) return {};
  std::list<Held>& copies = ShelfFor(*found->second).copies;
  copies.splice(copies.begin(), copies, found->second);
  return copies.front().Share();
}

void PrivateCache::Insert(const Held& copy) {
  Shelf& shelf = ShelfFor(copy);
  const size_t cost = CostOf(copy);
  if (cost > shelf.budget || index_.contains(copy.record->key())) return;
  while (shelf.bytes + cost > shelf.budget) {
    shelf.bytes -= CostOf(shelf.copies.back());
    index_.erase(shelf.copies.back().record->key());
    shelf.copies.pop_back();
  }
  shelf.copies.push_front(copy.Share());
  shelf.bytes += cost;
  index_.emplace(copy.record->key(), shelf.copies.begin());
}

void PrivateCache::Clear() noexcept {
  index_.clear();
  for (Shelf& shelf : shelves_) {
    shelf.copies.clear();
    shelf.bytes = 0;
  }
}

}  // namespace shapecache::internal
