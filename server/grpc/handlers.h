// The logic of each RPC, without its transport, which is in calls.h. All handlers are thread-safe,
// and fail by throwing Error.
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

// Converts an error to a gRPC status code and a message of bounded length.
v1::ItemError ToStatus(const Error& error);

// Classifies the reply that a request will get, which decides the ReplyBudget that it is charged
// to. A kSmall reply has a few KiB at most, and needs no budget.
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
// A batch handler checks `abandoned` before each item, and throws if the caller has gone.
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
// These two do not check the caller's privilege, so check it first. `caller` is for the log.
void Handle(PoolAdmin& admin, const v1::ClearRequest& request, v1::ClearResponse& response,
            const std::string& caller);
void Handle(PoolAdmin& admin, const v1::ResizeRequest& request, v1::ResizeResponse& response,
            const std::string& caller);

// Interns the pack, and sets up `chunks` to produce its offsets.
void Handle(internal::Pool& pool, const v1::StreamOffsetsRequest& request, OffsetChunks& chunks);
// Fills `response` with the next chunk of offsets. Returns false if none are left.
bool NextMessage(OffsetChunks& chunks, v1::StreamOffsetsResponse& response);

}  // namespace shapecache::server
