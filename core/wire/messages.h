// The payloads of the local protocol, apart from those in handshake.h.
//
//   type     request              reply
//   kIntern  1 to kMaxBatch keys  Interning
//   kExists  one key              0 or 1
//   kStats   nothing              Stats
//   kError                        code, message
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

struct Interning {
  std::vector<Offset> records;  // One per key; kNone where the pool had no room.
  std::string shortage;         // Why, for the first of those.
};

void PutKey(FrameWriter& out, const Key& key);
// Valid keys, at least one, that refer to the payload's words.
std::vector<Key> TakeKeys(Words payload);

void PutInterning(FrameWriter& out, const Interning& interning);
Interning TakeInterning(Words payload, size_t key_count);

void PutStats(FrameWriter& out, Stats stats);
Stats TakeStats(Words payload);

FrameWriter ErrorFrame(const Error& error);
Error TakeError(Words payload);

}  // namespace shapecache::internal
