#include "server/grpc/handlers.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <span>

#include <grpc/status.h>

#include "core/shape/layout.h"
#include "core/shape/tad_plan.h"
#include "core/text/printable.h"
#include "proto/stats_message.h"
#include "server/host/process_usage.h"
#include "shapecache/shape.h"

namespace shapecache::server {
namespace {

using internal::Key;
using internal::Pool;
using internal::Record;
using internal::Words;
using Int64Field = google::protobuf::RepeatedField<int64_t>;

// With ParseRequest's cap on a batch, these keep a reply under gRPC's default limit of 4 MiB, and a
// status under its 8 KiB for metadata.
constexpr size_t kMaxPageEntries = 1000;
constexpr size_t kMaxOffsetsPerReply = size_t{1} << 18;
constexpr size_t kMaxMessageBytes = 1000;
// A stream whose reader stalls keeps one such message in memory.
constexpr int64_t kOffsetsPerChunk = int64_t{1} << 13;

[[noreturn]] void Refuse(const std::string& message) {
  throw Error(ErrorCode::kInvalidArgument, message);
}

Words View(const Int64Field& field) { return {field.data(), static_cast<size_t>(field.size())}; }

void Append(Words values, Int64Field* field) { field->Add(values.begin(), values.end()); }

std::optional<Order> ToOrder(v1::Order order) {
  if (order == v1::ORDER_UNSPECIFIED) return std::nullopt;
  return ParseOrder(std::to_string(order));
}

internal::Caches ToCaches(v1::Cache cache) {
  if (!v1::Cache_IsValid(cache)) Refuse("there is no cache number " + std::to_string(cache));
  return {.shapes = cache != v1::CACHE_TADS, .tads = cache != v1::CACHE_SHAPES};
}

Shape ToShape(const v1::Shape& shape) {
  if (!shape.words().empty()) {
    if (!shape.dtype().empty() || !shape.extents().empty() || !shape.strides().empty() ||
        shape.order() != v1::ORDER_UNSPECIFIED) {
      Refuse("the shape has both words and other fields: give one or the other");
    }
    return Shape(RawWords(View(shape.words())));
  }
  if (shape.dtype().empty()) Refuse("the shape has neither words nor a dtype");
  const DType dtype = ParseDType(shape.dtype());
  const auto strides =
      shape.strides().empty() ? std::nullopt : std::optional(View(shape.strides()));
  return internal::DenseOrStrided(dtype, View(shape.extents()), strides, ToOrder(shape.order()));
}

// Both keys refer to the words of `shape`, which are valid by construction.
Key KeyOf(const Shape& shape) { return {.words = shape.words()}; }
Key KeyOf(const Shape& shape, const v1::TadAxes& axes) {
  return internal::TadKey(shape, View(axes.dims()), axes.keep_dims());
}

void Describe(const Record& shape, v1::ShapeEntry& entry) {
  entry.set_id(internal::IdOf(shape.key()).ToString());
  Append(shape.words(), entry.mutable_words());
}

void Describe(const Record& pack, v1::TadPack& entry) {
  entry.set_id(internal::IdOf(pack.key()).ToString());
  Append(pack.words(), entry.mutable_words());
  Append(pack.dims(), entry.mutable_axes()->mutable_dims());
  entry.mutable_axes()->set_keep_dims(pack.kind == internal::Kind::kTadKeepDims);
  Append(pack.tad_shape().words(), entry.mutable_tad_words());
  entry.set_count(std::ssize(pack.offsets()));
  for (const internal::OuterAxis& axis : internal::PlanTad(pack.key()).outer) {
    entry.add_outer_extents(axis.extent);
    entry.add_outer_strides(axis.stride);
  }
}

void Describe(const internal::ClearResult::Cache& counts, v1::ClearResponse::Counts& message) {
  message.set_dropped(counts.dropped);
  message.set_kept(counts.kept);
}

void Describe(const internal::PoolStats& stats, v1::ResizeResponse::Pool& message) {
  message.set_limit_bytes(stats.memory.limit_bytes);
  message.set_entries(stats.shapes.entries + stats.tads.entries);
  message.set_resident_bytes(stats.resident_bytes);
}

void Describe(const Resized& resized, v1::ResizeResponse& message) {
  Describe(resized.before, *message.mutable_before());
  Describe(resized.after, *message.mutable_after());
}

template <typename Response>
void InternShape(Pool& pool, const Shape& shape, Response& response) {
  const internal::Interned interned = pool.GetOrCreate(KeyOf(shape));
  Describe(*interned.entry, *response.mutable_shape());
  response.set_created(interned.created);
}

// `room` is how many more offsets the reply can take.
void InternPack(Pool& pool, const v1::GetOrCreateTadRequest& request,
                v1::GetOrCreateTadResponse& response, size_t& room) {
  const internal::Interned interned =
      pool.GetOrCreate(KeyOf(ToShape(request.shape()), request.axes()));
  Describe(*interned.entry, *response.mutable_pack());
  response.set_created(interned.created);
  const Words offsets = interned.entry->offsets();
  if (request.include_offsets() && offsets.size() <= room) {
    Append(offsets, response.mutable_offsets());
    room -= offsets.size();
  }
}

template <typename Batch, typename Results, typename HandleItem>
void HandleBatch(const Batch& batch, Results& results, const std::stop_token& abandoned,
                 HandleItem handle) {
  for (const auto& request : batch.requests()) {
    if (abandoned.stop_requested()) throw Error(ErrorCode::kUnavailable, "the caller has gone");
    auto& result = *results.add_results();
    try {
      handle(request, *result.mutable_response());
    } catch (const Error& error) {
      *result.mutable_error() = ToStatus(error);
    }
  }
}

uint64_t BytesOf(const Record& entry) {
  return (entry.key().is_tad() ? entry.offsets() : entry.words()).size_bytes();
}

// The part of a ListFilter that the pool does not apply itself.
class EntryFilter {
 public:
  explicit EntryFilter(const v1::ListFilter& filter)
      : order_(ToOrder(filter.order())), min_bytes_(filter.min_bytes()) {
    if (filter.has_rank()) rank_ = filter.rank();
    if (!filter.dtype().empty()) dtype_ = ParseDType(filter.dtype());
  }

  [[nodiscard]] bool Passes(const Record& entry) const {
    const Shape shape{RawWords(entry.words())};
    return (!rank_ || rank_ == shape.rank()) && (!dtype_ || dtype_ == shape.dtype()) &&
           (!order_ || order_ == shape.order()) && BytesOf(entry) >= min_bytes_;
  }

 private:
  std::optional<int64_t> rank_;
  std::optional<DType> dtype_;
  std::optional<Order> order_;
  uint64_t min_bytes_;
};

// A cursor is a place in one arena, so a token also has its pool's number, in these higher bits.
constexpr int kCursorBits = 36;
static_assert(internal::kMaxMemoryLimit >> kCursorBits == 0);

std::string PageToken(const Pool& pool, uint64_t cursor) {
  return std::to_string(pool.number() << kCursorBits | cursor);
}

uint64_t CursorOf(const Pool& pool, const std::string& token) {
  if (token.empty()) return 0;
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(token.data(), token.data() + token.size(), number);
  if (error != std::errc() || end != token.data() + token.size()) {
    Refuse("the page_token is not one that List returned");
  }
  if (number >> kCursorBits != pool.number()) {
    throw Error(ErrorCode::kUnavailable, "the pool was resized during the listing: start again");
  }
  return number % (uint64_t{1} << kCursorBits);
}

grpc_status_code ToStatusCode(ErrorCode code) {
  switch (code) {
    case ErrorCode::kInvalidArgument:
      return GRPC_STATUS_INVALID_ARGUMENT;
    case ErrorCode::kUnavailable:
      return GRPC_STATUS_UNAVAILABLE;
    case ErrorCode::kExhausted:
      return GRPC_STATUS_RESOURCE_EXHAUSTED;
    case ErrorCode::kIncompatible:
      return GRPC_STATUS_FAILED_PRECONDITION;
    case ErrorCode::kPermissionDenied:
      return GRPC_STATUS_PERMISSION_DENIED;
  }
  return GRPC_STATUS_UNKNOWN;
}

}  // namespace

v1::ItemError ToStatus(const Error& error) {
  v1::ItemError status;
  status.set_code(ToStatusCode(error.code()));
  status.set_message(text::Printable(std::string_view(error.what()).substr(0, kMaxMessageBytes)));
  return status;
}

void Handle(Pool& pool, const v1::GetOrCreateRequest& request, v1::GetOrCreateResponse& response) {
  InternShape(pool, ToShape(request.shape()), response);
}

void Handle(Pool& pool, const v1::GetOrCreateTadRequest& request,
            v1::GetOrCreateTadResponse& response) {
  size_t room = kMaxOffsetsPerReply;
  InternPack(pool, request, response, room);
}

void Handle(Pool& pool, const v1::GetOrCreateBatchRequest& request,
            v1::GetOrCreateBatchResponse& response, const std::stop_token& abandoned) {
  HandleBatch(request, response, abandoned,
              [&](const auto& item, auto& reply) { Handle(pool, item, reply); });
}

void Handle(Pool& pool, const v1::GetOrCreateTadBatchRequest& request,
            v1::GetOrCreateTadBatchResponse& response, const std::stop_token& abandoned) {
  size_t room = kMaxOffsetsPerReply;
  HandleBatch(request, response, abandoned,
              [&](const auto& item, auto& reply) { InternPack(pool, item, reply, room); });
}

void Handle(Pool& pool, const v1::ReshapeRequest& request, v1::ReshapeResponse& response) {
  const v1::Shape& from = request.shape();
  std::optional<Order> order = ToOrder(request.order());
  // An order that we infer from strides says nothing of the sequence that the caller means.
  if (!order && from.words().empty() && from.order() == v1::ORDER_UNSPECIFIED) order = Order::kC;
  const Reshaped reshaped = ToShape(from).Reshape(View(request.extents()), order);
  InternShape(pool, reshaped.shape, response);
  response.set_needs_copy(reshaped.needs_copy);
}

void Handle(Pool& pool, const v1::ExistsRequest& request, v1::ExistsResponse& response) {
  const Shape shape = ToShape(request.shape());
  const Key key = request.has_axes() ? KeyOf(shape, request.axes()) : KeyOf(shape);
  response.set_exists(pool.Exists(key));
  response.set_id(internal::IdOf(key).ToString());
}

void Handle(Pool& pool, const v1::StatsRequest& /*request*/, v1::StatsResponse& response,
            const Status& status) {
  response.set_loading(status.loading);  // First, so that "no" comes with all the keys.
  const internal::PoolStats stats = pool.Stats();
  internal::CopyToMessage(stats, response);
  internal::CopyToMessage(stats.fallbacks, *response.mutable_fallbacks());
  response.mutable_memory()->set_old_arena_bytes(stats.old_arena_bytes);
  response.mutable_memory()->set_resident_bytes(stats.resident_bytes);
  v1::UnsharedStats& unshared = *response.mutable_unshared();
  unshared.set_bytes(stats.unshared.now);
  unshared.set_peak_bytes(stats.unshared.peak);
  unshared.set_total_bytes(stats.unshared.total);
  response.set_attachments(stats.attachments);
  response.set_start_time_unix_nanos(stats.start_time.time_since_epoch() /
                                     std::chrono::nanoseconds(1));
  response.set_uptime_seconds(std::chrono::duration<double>(stats.uptime).count());
  response.set_process_resident_bytes(ReadMemoryUsage().resident_bytes);
  response.set_resizes(stats.resizes);
  response.set_blocked_sweeps(stats.blocked_sweeps);
  response.set_version(SHAPECACHE_VERSION);
}

void Handle(Pool& pool, const v1::ListRequest& request, v1::ListResponse& response) {
  const EntryFilter filter(request.filter());
  internal::ListRequest query{.caches = ToCaches(request.filter().cache()),
                              .cursor = CursorOf(pool, request.page_token()),
                              .max_entries = kMaxPageEntries};
  if (request.page_size() != 0) {
    query.max_entries = std::min<size_t>(request.page_size(), kMaxPageEntries);
  }
  if (request.filter().has_held_by()) query.held_by = request.filter().held_by();

  const internal::ListPage page = pool.List(query);
  for (const internal::RecordRef& record : page.entries) {
    if (!filter.Passes(*record)) continue;
    v1::Entry& entry = *response.add_entries();
    entry.set_bytes(BytesOf(*record));
    if (record->key().is_tad()) {
      Describe(*record, *entry.mutable_pack());
    } else {
      Describe(*record, *entry.mutable_shape());
    }
  }
  if (page.next_cursor != 0) response.set_next_page_token(PageToken(pool, page.next_cursor));
}

void Handle(Pool& pool, const v1::ListClientsRequest& /*request*/,
            v1::ListClientsResponse& response) {
  for (const internal::ClientInfo& client : pool.Clients()) {
    v1::ClientInfo& message = *response.add_clients();
    message.set_id(client.id);
    message.set_name(text::Printable(client.peer.name));
    message.set_pid(client.peer.pid);
    message.set_uid(client.peer.uid);
    message.set_hits(client.hits);
    message.set_misses(client.misses);
    message.set_fallbacks(client.fallbacks);
    message.set_handles(client.handles);
    message.set_held_bytes(client.held_bytes);
    message.set_old_arena_bytes(client.old_arena_bytes);
    message.set_on_old_pool(client.on_old_pool);
    message.set_own_pid(client.peer.own_pid);
    message.set_forked(client.peer.forked);
  }
}

void Handle(PoolAdmin& admin, const v1::ClearRequest& request, v1::ClearResponse& response,
            const std::string& caller) {
  const Cleared cleared = admin.Clear(ToCaches(request.cache()), request.release(), caller);
  Describe(cleared.counts.shapes, *response.mutable_shapes());
  Describe(cleared.counts.tads, *response.mutable_tads());
  if (cleared.release) Describe(*cleared.release, *response.mutable_release());
}

void Handle(PoolAdmin& admin, const v1::ResizeRequest& request, v1::ResizeResponse& response,
            const std::string& caller) {
  Describe(admin.Resize(request.limit_bytes(), caller), response);
}

void Handle(Pool& pool, const v1::StreamOffsetsRequest& request, OffsetChunks& chunks) {
  const Shape shape = ToShape(request.shape());
  const Key key = KeyOf(shape, request.axes());
  pool.GetOrCreate(key);
  chunks = OffsetChunks(internal::PlanTad(key));
}

bool NextMessage(OffsetChunks& chunks, v1::StreamOffsetsResponse& response) {
  const int64_t size = std::min(chunks.remaining(), kOffsetsPerChunk);
  if (size == 0) return false;
  response.set_start(chunks.position());
  auto& offsets = *response.mutable_offsets();
  offsets.Clear();
  offsets.Reserve(static_cast<int>(size));
  chunks.Fill({offsets.AddNAlreadyReserved(static_cast<int>(size)), static_cast<size_t>(size)});
  return true;
}

}  // namespace shapecache::server
