#include "core/wire/messages.h"

#include "core/stats/fields.h"

namespace shapecache::internal {

void PutKey(FrameWriter& out, const Key& key) {
  out.Put(KeyHeaderOf(key));
  out.PutWords(key.words);
}

std::vector<Key> TakeKeys(Words payload) {
  PayloadReader in(payload);
  std::vector<Key> keys;
  do {
    if (keys.size() == kMaxBatch) {
      throw Error(ErrorCode::kInvalidArgument,
                  "the batch is over the limit of " + std::to_string(kMaxBatch) + " keys");
    }
    const uint64_t head = in.Take();
    keys.push_back({.kind = static_cast<Kind>(head & 0xff),
                    .words = in.TakeWords(WordCountOf(head)),
                    .axes = static_cast<AxisSet>(head >> 32)});
    ValidateKey(keys.back());
  } while (!in.done());
  return keys;
}

void PutInternReply(FrameWriter& out, const InternReply& interned) {
  for (const Offset record : interned.records) out.Put(static_cast<uint64_t>(record));
  out.PutText(interned.shortage);
}

InternReply TakeInternReply(Words payload, size_t key_count) {
  PayloadReader in(payload);
  InternReply interned;
  interned.records.reserve(key_count);
  for (const int64_t word : in.TakeWords(key_count)) {
    interned.records.push_back(static_cast<Offset>(word));
  }
  interned.shortage = in.TakeText();
  return interned;
}

void PutStats(FrameWriter& out, const Stats& stats) {
  ForEachNumber(stats, [&](uint64_t field) { out.Put(field); });
}

Stats TakeStats(Words payload) {
  PayloadReader in(payload);
  Stats stats;
  ForEachNumber(stats, [&](uint64_t& field) { field = in.Take(); });
  return stats;
}

FrameWriter ErrorFrame(const Error& error) {
  FrameWriter out(FrameType::kError);
  out.Put(static_cast<uint64_t>(error.code()));
  out.PutText(error.what());
  return out;
}

Error TakeError(Words payload) {
  PayloadReader in(payload);
  const auto code = static_cast<ErrorCode>(in.Take());
  return {code, in.TakeText()};
}

}  // namespace shapecache::internal
