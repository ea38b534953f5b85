// A miss queue carries the keys of one client's asynchronous misses to the daemon. It is a ring in
// a memory file, so adding a key takes no system call, and the key arrives even if the client never
// calls the library again.
//
// The client writes a key and advances `tail`. If `reading` was 0, it sets it and sends a kWake
// frame. The daemon takes keys and advances `head`. When it finds no more, it clears `reading`, and
// then looks at `tail` once again.
//
// The accesses to `tail` and `reading` are sequentially consistent. So the daemon's last look sees
// the key, or the client sees that the daemon has stopped reading.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/os/mapping.h"
#include "core/shape/key.h"

namespace shapecache::internal {

// Filling a longer table takes a good part of a round trip, so its pack is worth waiting for.
inline constexpr int64_t kMaxQueuedOffsets = 4096;

// Whether a miss on this key, which is valid, may be queued.
bool MayQueue(const Key& key) noexcept;

// Positions count words, and never wrap. Keys are written as PutKey writes them.
struct MissQueueLayout {
  static constexpr size_t kWords = (size_t{1} << 17) - 24;  // In all 1 MiB, or some 12,000 shapes.

  alignas(64) std::atomic<uint64_t> tail;
  alignas(64) std::atomic<uint64_t> head;
  alignas(64) std::atomic<uint32_t> reading;
  std::atomic<uint32_t> refusals;  // Grows whenever keys have found no room in the pool.
  alignas(64) std::array<std::atomic<int64_t>, kWords> words;
};

// The client's end. Not thread-safe.
class MissQueueWriter {
 public:
  // Throws Error if `fd` cannot be mapped.
  explicit MissQueueWriter(int fd);

  [[nodiscard]] bool HasRoomFor(const Key& key) const noexcept {
    return tail_ + 1 + key.words.size() - taken() <= MissQueueLayout::kWords;
  }
  // Does nothing if the queue has no room, or if the key was added lately and is still there.
  // `hash` is any hash of the key.
  void Push(const Key& key, uint64_t hash) noexcept;
  // Call after Push. If it returns true, the caller must send a kWake frame.
  [[nodiscard]] bool ClaimWakeUp() noexcept {
    return layout().reading.load() == 0 && layout().reading.exchange(1) == 0;
  }

  [[nodiscard]] uint32_t refusals() const noexcept { return layout().refusals.load(); }
  // How many words the daemon has taken, and whether that is all.
  [[nodiscard]] uint64_t taken() const noexcept { return layout().head.load(); }
  [[nodiscard]] bool empty() const noexcept { return taken() == tail_; }

 private:
  struct Recent {
    uint64_t hash = 0;
    uint64_t end = 0;
  };

  [[nodiscard]] MissQueueLayout& layout() const noexcept {
    return *reinterpret_cast<MissQueueLayout*>(memory_.data());
  }

  Mapping memory_;
  uint64_t tail_ = 0;
  std::array<Recent, 256> recent_;
};

// The daemon's end, which trusts nothing that is in the file. Not thread-safe.
class MissQueueReader {
 public:
  // `fd` is a new memory file of sizeof(MissQueueLayout).
  explicit MissQueueReader(int fd);

  [[nodiscard]] bool empty() const noexcept { return Tail() == head_; }
  // Copies the words of the next keys, for TakeKeys to check.
  [[nodiscard]] std::vector<int64_t> Peek(size_t max_keys) const;
  // Gives their room back to the client.
  void Pop(size_t word_count) noexcept;

  void ReportRefusal() noexcept { ++layout().refusals; }

  // Returns false if keys have come in meanwhile, in which case the caller must go on reading.
  [[nodiscard]] bool StopReading() noexcept;
  // Keys that are added from now on are ignored.
  void Close() noexcept { last_ = Tail(); }
  // So are those that are there now.
  void Discard() noexcept { last_ = head_; }

 private:
  [[nodiscard]] MissQueueLayout& layout() const noexcept {
    return *reinterpret_cast<MissQueueLayout*>(memory_.data());
  }
  [[nodiscard]] uint64_t Tail() const noexcept;

  Mapping memory_;
  uint64_t head_ = 0;
  uint64_t last_ = UINT64_MAX;
};

}  // namespace shapecache::internal
