#include "server/local/attached_client.h"

#include <string>
#include <utility>
#include <vector>

#include "core/pool/arena.h"
#include "core/pool/lease_registry.h"
#include "core/wire/messages.h"

namespace shapecache::server {
namespace {

using internal::Frame;
using internal::FrameType;
using internal::FrameWriter;
using internal::Key;

std::string_view MethodOf(const std::vector<Key>& keys) {
  if (keys.size() > 1) return keys[0].is_tad() ? "GetOrCreateTadBatch" : "GetOrCreateBatch";
  return keys[0].is_tad() ? "GetOrCreateTad" : "GetOrCreate";
}

Reply Failed(std::string_view method, const Error& error) {
  return {internal::ErrorFrame(error), method, error.code()};
}

}  // namespace

AttachedClient::AttachedClient(internal::Pool& pool, std::shared_ptr<internal::Lease> lease,
                               bool heir)
    : pool_(pool), lease_(std::move(lease)), id_(pool.leases().Add(lease_, heir)) {}

AttachedClient::~AttachedClient() { pool_.leases().Remove(id_); }

std::optional<Reply> AttachedClient::TryAnswer(const Frame& request) {
  return Dispatch(request, false);
}

Reply AttachedClient::Answer(const Frame& request) { return Dispatch(request, true).value(); }

std::optional<Reply> AttachedClient::Dispatch(const Frame& request, bool may_wait) try {
  FrameWriter reply(request.header.type);
  switch (request.header.type) {
    case FrameType::kIntern:
      return Intern(request, may_wait);
    case FrameType::kExists:
      reply.Put(pool_.Exists(internal::TakeKeys(request.payload).front()) ? 1 : 0);
      return Reply{std::move(reply), "Exists"};
    case FrameType::kStats:
      if (!may_wait) return std::nullopt;
      internal::PutStats(reply, pool_.Stats());
      return Reply{std::move(reply), "Stats"};
    default:
      throw Error(ErrorCode::kInvalidArgument,
                  "bad frame: type " + std::to_string(static_cast<int>(request.header.type)) +
                      " is not a request that an attached client can make");
  }
} catch (const Error& error) {
  return Failed("unknown", error);
}

std::optional<Reply> AttachedClient::Intern(const Frame& request, bool may_wait) {
  constexpr size_t kLongestKey = 1 + internal::kMaxWords;
  if (!may_wait && request.payload.size() > kLongestKey) return std::nullopt;
  const std::vector<Key> keys = internal::TakeKeys(request.payload);
  if (!may_wait && keys.size() > 1) return std::nullopt;

  internal::Interning interning;
  std::vector<internal::RecordRef> answers;  // Keep the records until the lease does.
  uint64_t hits = 0;
  for (const Key& key : keys) {
    std::optional<internal::Interned> answer;
    try {
      // After one sweep has found no room, the rest of a batch does not try again.
      const bool may_evict = may_wait && interning.shortage.empty();
      answer = may_evict ? pool_.GetOrCreate(key) : pool_.TryGetOrCreate(key);
    } catch (const Error& error) {
      interning.shortage = error.what();
    }
    if (!answer && !may_wait) return std::nullopt;
    interning.records.push_back(answer ? pool_.arena().view().OffsetOf(&*answer->entry)
                                       : internal::Offset::kNone);
    if (!answer) continue;
    hits += answer->created ? 0 : 1;
    answers.push_back(std::move(answer->entry));
  }
  lease_->Grant(request.header.sequence, interning.records, hits);

  Reply reply{FrameWriter(FrameType::kIntern), MethodOf(keys)};
  internal::PutInterning(reply.frame, interning);
  if (!interning.shortage.empty()) reply.error = ErrorCode::kExhausted;
  return reply;
}

}  // namespace shapecache::server
