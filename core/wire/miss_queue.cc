#include "core/wire/miss_queue.h"

#include <algorithm>

#include "core/shape/tad_plan.h"
#include "core/wire/messages.h"

namespace shapecache::internal {
namespace {

constexpr size_t kWords = MissQueueLayout::kWords;

}  // namespace

bool MayQueue(const Key& key) noexcept {
  return !key.is_tad() || TadCount(key) <= kMaxQueuedOffsets;
}

MissQueueWriter::MissQueueWriter(int fd)
    : memory_(Mapping::Unlocked(fd, sizeof(MissQueueLayout), Access::kReadWrite)) {}

void MissQueueWriter::Push(const Key& key, uint64_t hash) noexcept {
  Recent& recent = recent_[hash % recent_.size()];
  if (!HasRoomFor(key) || (recent.hash == hash && recent.end > taken())) return;
  recent = {hash, tail_ + 1 + key.words.size()};

  // The store to `tail` publishes these.
  const auto put = [this](int64_t word) {
    layout().words[tail_++ % kWords].store(word, std::memory_order_relaxed);
  };
  put(static_cast<int64_t>(KeyHeaderOf(key)));
  std::ranges::for_each(key.words, put);
  layout().tail.store(tail_);
}

MissQueueReader::MissQueueReader(int fd)
    : memory_(Mapping::Shared(fd, sizeof(MissQueueLayout), Access::kReadWrite)) {}

uint64_t MissQueueReader::Tail() const noexcept {
  return std::clamp(layout().tail.load(), head_, std::min(head_ + kWords, std::max(head_, last_)));
}

std::vector<int64_t> MissQueueReader::Peek(size_t max_keys) const {
  const size_t available = Tail() - head_;
  std::vector<int64_t> words;
  const auto copy_next = [&] {
    const size_t index = (head_ + words.size()) % kWords;
    return words.emplace_back(layout().words[index].load(std::memory_order_relaxed));
  };
  for (size_t keys = 0; keys < max_keys && words.size() < available; ++keys) {
    const size_t count = std::min(WordCountOf(copy_next()), kMaxWords);
    for (size_t i = 0; i < count && words.size() < available; ++i) copy_next();
  }
  return words;
}

void MissQueueReader::Pop(size_t word_count) noexcept {
  head_ += word_count;
  layout().head.store(head_);
}

bool MissQueueReader::StopReading() noexcept {
  layout().reading.store(0);
  return empty();
}

}  // namespace shapecache::internal
