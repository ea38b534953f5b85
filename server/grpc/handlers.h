// What each RPC does, apart from how it travels. All are thread-safe, and fail by throwing Error.
#pragma once

#include <algorithm>
#include <stop_token>
#include <string>

#include "core/pool/pool.h"
#include "server/grpc/offset_chunks.h"
#include "server/pool_admin.h"
#include "server/status.h"
#include "shapecache/error.h"
#include "shapecache/v1/shape_cache.pb.h"

namespace shapecache::server {

// The gRPC status that stands for an error, with a message of bounded length.
v1::ItemError ToStatus(const Error& error);

// What the reply to a request carries. A small one has a few KiB at most.
enum class ReplyKind { kSmall, kManyItems, kOffsets };

inline ReplyKind ReplyKindOf(const v1::GetOrCreateTadRequest& request) {
  return request.include_offsets() ? ReplyKind::kOffsets : ReplyKind::kSmall;
}
inline ReplyKind ReplyKindOf(const v1::GetOrCreateTadBatchRequest& batch) {
  return std::ranges::any_of(batch.requests(), &v1::GetOrCreateTadRequest::include_offsets)
             ? ReplyKind::kOffsets
             : ReplyKind::kManyItems;
}
inline ReplyKind ReplyKindOf(const v1::GetOrCreateBatchRequest&) { return ReplyKind::kManyItems; }
inline ReplyKind ReplyKindOf(const v1::ListRequest&) { return ReplyKind::kManyItems; }
inline ReplyKind ReplyKindOf(const v1::ListClientsRequest&) { return ReplyKind::kManyItems; }
inline ReplyKind ReplyKindOf(const google::protobuf::Message&) { return ReplyKind::kSmall; }

void Handle(internal::Pool& pool, const v1::GetOrCreateRequest& request,
            v1::GetOrCreateResponse& response);
void Handle(internal::Pool& pool, const v1::GetOrCreateTadRequest& request,
            v1::GetOrCreateTadResponse& response);
// A batch gives up between two items once `abandoned` says that nobody waits for it.
void Handle(internal::Pool& pool, const v1::GetOrCreateBatchRequest& request,
            v1::GetOrCreateBatchResponse& response, const std::stop_token& abandoned);
void Handle(internal::Pool& pool, const v1::GetOrCreateTadBatchRequest& request,
            v1::GetOrCreateTadBatchResponse& response, const std::stop_token& abandoned);
void Handle(internal::Pool& pool, const v1::ReshapeRequest& request, v1::ReshapeResponse& response);
void Handle(internal::Pool& pool, const v1::ExistsRequest& request, v1::ExistsResponse& response);
void Handle(internal::Pool& pool, const v1::StatsRequest& request, v1::StatsResponse& response,
            const Status& status);
void Handle(internal::Pool& pool, const v1::ListRequest& request, v1::ListResponse& response);
void Handle(internal::Pool& pool, const v1::ListClientsRequest& request,
            v1::ListClientsResponse& response);
// Call these two only for a `caller` who has the right.
void Handle(PoolAdmin& admin, const v1::ClearRequest& request, v1::ClearResponse& response,
            const std::string& caller);
void Handle(PoolAdmin& admin, const v1::ResizeRequest& request, v1::ResizeResponse& response,
            const std::string& caller);

void Handle(internal::Pool& pool, const v1::StreamOffsetsRequest& request, OffsetChunks& chunks);
// Makes the stream's next message. Returns false if there is none.
bool NextMessage(OffsetChunks& chunks, v1::StreamOffsetsResponse& response);

}  // namespace shapecache::server
