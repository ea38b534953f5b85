#include "core/pool/offset_set.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace shapecache::internal {
namespace {

constexpr size_t kWordBits = 64;

constexpr size_t WordsFor(size_t bits) { return bits / kWordBits + 1; }
constexpr uint64_t MaskOf(size_t bit) { return uint64_t{1} << (bit % kWordBits); }

size_t BytesFor(size_t arena_size) {
  size_t total = 1;
  for (size_t words = WordsFor(arena_size / kGranule); words > 1; words = WordsFor(words)) {
    total += words;
  }
  return total * sizeof(uint64_t);
}

}  // namespace

OffsetSet::OffsetSet(size_t arena_size) : memory_(Mapping::Private(BytesFor(arena_size))) {
  auto* next = reinterpret_cast<uint64_t*>(memory_.data());
  for (size_t words = WordsFor(arena_size / kGranule);; words = WordsFor(words)) {
    levels_.emplace_back(std::exchange(next, next + words), words);
    if (words == 1) return;
  }
}

bool OffsetSet::Contains(Offset offset) const noexcept {
  const auto bit = static_cast<size_t>(offset);
  return bit / kWordBits < levels_[0].size() && (levels_[0][bit / kWordBits] & MaskOf(bit)) != 0;
}

bool OffsetSet::Insert(Offset offset) noexcept {
  auto bit = static_cast<size_t>(offset);
  if (bit / kWordBits >= levels_[0].size() || Contains(offset)) return false;
  for (const std::span<uint64_t> level : levels_) {
    uint64_t& word = level[bit / kWordBits];
    if (std::exchange(word, word | MaskOf(bit)) != 0) break;
    bit /= kWordBits;
  }
  return true;
}

void OffsetSet::Erase(Offset offset) noexcept {
  if (!Contains(offset)) return;
  auto bit = static_cast<size_t>(offset);
  for (const std::span<uint64_t> level : levels_) {
    uint64_t& word = level[bit / kWordBits];
    word &= ~MaskOf(bit);
    if (word != 0) break;
    bit /= kWordBits;
  }
}

void OffsetSet::Clear() noexcept {
  for (size_t level = 0; level + 1 < levels_.size(); ++level) {
    for (size_t word = Seek<Prefer::kLowest>(level + 1, 0); word != kNoBit;
         word = Seek<Prefer::kLowest>(level + 1, word + 1)) {
      levels_[level][word] = 0;
    }
  }
  levels_.back()[0] = 0;
}

std::optional<Offset> OffsetSet::Last(Range range) const noexcept {
  if (range.size() == 0) return std::nullopt;
  const size_t bit = Seek<Prefer::kHighest>(
      0, std::min((range.end - 1) / kGranule, levels_[0].size() * kWordBits - 1));
  if (bit == kNoBit || bit * kGranule < range.begin) return std::nullopt;
  return static_cast<Offset>(bit);
}

template <Prefer prefer>
size_t OffsetSet::Seek(size_t level, size_t bit) const noexcept {
  constexpr bool kUpwards = prefer == Prefer::kLowest;
  size_t index = bit / kWordBits;
  if (level == levels_.size() || index >= levels_[level].size()) return kNoBit;
  const uint64_t below = MaskOf(bit) - 1;
  uint64_t word = levels_[level][index] & (kUpwards ? ~below : below | MaskOf(bit));
  if (word == 0) {
    // Below the first word the index wraps, and is then out of range.
    index = Seek<prefer>(level + 1, kUpwards ? index + 1 : index - 1);
    if (index == kNoBit) return kNoBit;
    word = levels_[level][index];
  }
  return index * kWordBits + (kUpwards ? std::countr_zero(word) : std::bit_width(word) - 1);
}

template size_t OffsetSet::Seek<Prefer::kLowest>(size_t level, size_t bit) const noexcept;

}  // namespace shapecache::internal
