// A miss queue carries the keys of one client's asynchronous misses to the daemon. Those are misses
// that return a private copy at once, and do not wait for a reply. The queue is a ring in a memory
// file, so adding a key takes no system call, and the key arrives even if the client never calls
// the library again.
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

// A pack with more offsets than this is not queued. Filling a private table for it would take a
// good part of a round trip, so the client may as well wait for the daemon.
inline constexpr int64_t kMaxQueuedOffsets = 4096;

// Whether a miss on `key` may be queued. The key must be valid.
bool MayQueue(const Key& key) noexcept;

// The contents of the memory file. `head` and `tail` count words and only grow, so the index into
// `words` is their value modulo kWords. Keys are written as PutKey writes them.
struct MissQueueLayout {
  // This makes the whole file 1 MiB, which holds some 12,000 shapes.
  static constexpr size_t kWords = (size_t{1} << 17) - 24;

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
  // Adds `key` to the queue. It does nothing if there is no room, or if the key was added lately
  // and is still queued. `hash` may be any hash of the key, and serves to detect that.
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
  // A key that was added lately. It is still queued while `head` is below `end`.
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

// The daemon's end. The client can write anything to the file, so this class trusts none of it. Not
// thread-safe.
class MissQueueReader {
 public:
  // `fd` must be a new memory file of sizeof(MissQueueLayout) bytes.
  explicit MissQueueReader(int fd);

  [[nodiscard]] bool empty() const noexcept { return Tail() == head_; }
  // Returns a copy of the words of up to `max_keys` keys, and leaves them queued. The words are not
  // validated, so pass them to TakeKeys.
  [[nodiscard]] std::vector<int64_t> Peek(size_t max_keys) const;
  // Removes `word_count` words that Peek has returned, which gives their room back to the client.
  void Pop(size_t word_count) noexcept;

  // Tells the client that some keys have found no room in the pool.
  void ReportRefusal() noexcept { ++layout().refusals; }

  // Clears `reading`, so that the client's next key sends a kWake frame. Returns false if keys have
  // come in meanwhile, in which case the caller must go on reading.
  [[nodiscard]] bool StopReading() noexcept;
  // Makes the reader ignore keys that are added from now on.
  void Close() noexcept { last_ = Tail(); }
  // Like Close, but also drops the keys that are queued now.
  void Discard() noexcept { last_ = head_; }

 private:
  [[nodiscard]] MissQueueLayout& layout() const noexcept {
    return *reinterpret_cast<MissQueueLayout*>(memory_.data());
  }
  // Returns the client's `tail`, clamped to the positions that are possible and not past `last_`.
  [[nodiscard]] uint64_t Tail() const noexcept;

  Mapping memory_;
  uint64_t head_ = 0;
  uint64_t last_ = UINT64_MAX;  // The position at which Close or Discard has ended the queue.
};

}  // namespace shapecache::internal
