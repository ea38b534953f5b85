// The payloads of the local protocol, apart from those in handshake.h.
//
//   type        request              reply
//   kIntern     1 to kMaxBatch keys  InternReply
//   kExists     one key              0 or 1
//   kStats      nothing              Stats
//   kMissQueue  nothing              nothing, and the descriptor of a miss queue
//   kWake       nothing              none is sent; see miss_queue.h
//   kError                           code, message
//
// Each Take function throws Error(kInvalidArgument) if the payload is malformed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "core/arena/layout.h"
#include "core/wire/frame.h"
#include "shapecache/error.h"
#include "shapecache/stats.h"

namespace shapecache::internal {

// The reply to a kIntern request, which asks the daemon to find or add the entry for each key.
struct InternReply {
  std::vector<Offset> records;  // One per key; kNone where the pool had no room.
  std::string shortage;         // The reason for the first kNone. Empty if there is none.
};

// A key is sent as a header word, followed by its words. From the top, the header has 32 bits for
// the axes, 24 for the word count and 8 for the kind.
constexpr uint64_t KeyHeaderOf(const Key& key) noexcept {
  return uint64_t{key.axes} << 32 | key.words.size() << 8 | static_cast<uint64_t>(key.kind);
}
constexpr size_t WordCountOf(uint64_t key_header) noexcept { return key_header >> 8 & 0xffffff; }

void PutKey(FrameWriter& out, const Key& key);
// Reads and validates 1 to kMaxBatch keys. They point into `payload`.
std::vector<Key> TakeKeys(Words payload);

void PutInternReply(FrameWriter& out, const InternReply& interned);
InternReply TakeInternReply(Words payload, size_t key_count);

void PutStats(FrameWriter& out, const Stats& stats);
Stats TakeStats(Words payload);

FrameWriter ErrorFrame(const Error& error);
Error TakeError(Words payload);

}  // namespace shapecache::internal
