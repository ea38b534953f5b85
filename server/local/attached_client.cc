#include "server/local/attached_client.h"

#include <string>
#include <utility>
#include <vector>

#include "core/pool/lease_registry.h"
#include "core/wire/messages.h"

namespace shapecache::server {
namespace {

using internal::Blocking;
using internal::Frame;
using internal::FrameType;
using internal::FrameWriter;
using internal::Key;
using internal::Pool;

std::string_view MethodOf(const std::vector<Key>& keys) {
  if (keys.size() > 1) return keys[0].is_tad() ? "GetOrCreateTadBatch" : "GetOrCreateBatch";
  return keys[0].is_tad() ? "GetOrCreateTad" : "GetOrCreate";
}

Reply Failed(std::string_view method, const Error& error) {
  return {internal::ErrorFrame(error), method, error.code()};
}

}  // namespace

AttachedClient::AttachedClient(internal::LeaseRegistry& leases,
                               std::shared_ptr<internal::Lease> lease)
    : leases_(leases), lease_(std::move(lease)), id_(leases.Add(lease_)) {}

AttachedClient::~AttachedClient() { leases_.Remove(id_); }

bool AttachedClient::retired() const { return leases_.IsRetired(id_); }

std::optional<Reply> AttachedClient::TryAnswer(Pool& pool, const Frame& request) {
  return Dispatch(pool, request, Blocking::kNever);
}

Reply AttachedClient::Answer(Pool& pool, const Frame& request) {
  return Dispatch(pool, request, Blocking::kAllowed).value();
}

std::optional<Reply> AttachedClient::Dispatch(Pool& pool, const Frame& request,
                                              Blocking blocking) try {
  FrameWriter reply(request.header.type);
  switch (request.header.type) {
    case FrameType::kIntern:
      return Intern(pool, request, blocking);
    case FrameType::kExists:
      reply.Put(pool.Exists(internal::TakeKeys(request.payload).front()) ? 1 : 0);
      return Reply{std::move(reply), "Exists"};
    case FrameType::kStats:
      if (blocking == Blocking::kNever) return std::nullopt;
      internal::PutStats(reply, pool.Stats());
      return Reply{std::move(reply), "Stats"};
    default:
      throw Error(ErrorCode::kInvalidArgument,
                  "bad frame: type " + std::to_string(static_cast<int>(request.header.type)) +
                      " is not a request that an attached client can make");
  }
} catch (const Error& error) {
  return Failed("unknown", error);
}

std::optional<Reply> AttachedClient::Intern(Pool& pool, const Frame& request, Blocking blocking) {
  constexpr size_t kLongestKey = 1 + internal::kMaxWords;
  if (blocking == Blocking::kNever && request.payload.size() > kLongestKey) return std::nullopt;
  const std::vector<Key> keys = internal::TakeKeys(request.payload);
  const std::optional<internal::InternReply> interned =
      pool.Grant(*lease_, request.header.sequence, keys, blocking);
  if (!interned) return std::nullopt;

  Reply reply{FrameWriter(FrameType::kIntern), MethodOf(keys)};
  internal::PutInternReply(reply.frame, *interned);
  if (!interned->shortage.empty()) reply.error = ErrorCode::kExhausted;
  return reply;
}

}  // namespace shapecache::server
