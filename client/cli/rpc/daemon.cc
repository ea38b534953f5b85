#include "client/cli/rpc/daemon.h"

#include <chrono>
#include <utility>

#include <fmt/format.h>
#include <grpcpp/create_channel_posix.h>
#include <grpcpp/grpcpp.h>

#include "grpc/health/v1/health.grpc.pb.h"
#include "proto/stats_message.h"
#include "shapecache/v1/shape_cache.grpc.pb.h"

namespace shapecache::cli {
namespace {

using Stub = v1::ShapeCache::Stub;
using Int64Field = google::protobuf::RepeatedField<int64_t>;

std::shared_ptr<grpc::ChannelCredentials> TcpCredentials(const Endpoint& endpoint) {
  if (endpoint.tls_authorities.empty() && endpoint.tls_identity.chain.empty()) {
    return grpc::InsecureChannelCredentials();
  }
  return grpc::SslCredentials({.pem_root_certs = endpoint.tls_authorities,
                               .pem_private_key = endpoint.tls_identity.key,
                               .pem_cert_chain = endpoint.tls_identity.chain});
}

std::shared_ptr<grpc::Channel> TcpChannel(const Endpoint& endpoint) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  if (!endpoint.tls_server_name.empty()) {
    arguments.SetSslTargetNameOverride(endpoint.tls_server_name);
  }
  return grpc::CreateCustomChannel(endpoint.target, TcpCredentials(endpoint), arguments);
}

ErrorCode CodeOf(int status) {
  switch (status) {
    case grpc::INVALID_ARGUMENT:
      return ErrorCode::kInvalidArgument;
    case grpc::RESOURCE_EXHAUSTED:
      return ErrorCode::kExhausted;
    case grpc::PERMISSION_DENIED:
      return ErrorCode::kPermissionDenied;
    default:
      return ErrorCode::kUnavailable;
  }
}

v1::Cache ToProto(Cache cache) {
  if (cache == Cache::kBoth) return v1::CACHE_UNSPECIFIED;
  return cache == Cache::kShapes ? v1::CACHE_SHAPES : v1::CACHE_TADS;
}

v1::Order ToProto(std::optional<Order> order) {
  return order ? static_cast<v1::Order>(*order) : v1::ORDER_UNSPECIFIED;
}

void Assign(Int64Field* field, std::span<const int64_t> values) {
  field->Assign(values.begin(), values.end());
}

template <typename Message>
Message ToProto(const text::Request& request) {
  Message message;
  Assign(message.mutable_shape()->mutable_words(), request.words);
  if constexpr (requires { message.axes(); }) {
    if (request.dims) {
      Assign(message.mutable_axes()->mutable_dims(), *request.dims);
      message.mutable_axes()->set_keep_dims(request.keep_dims);
    }
  }
  return message;
}

std::vector<int64_t> FromProto(const Int64Field& field) { return {field.begin(), field.end()}; }

Entry FromProto(const v1::Entry& entry) {
  if (!entry.has_pack()) return {{.words = FromProto(entry.shape().words())}, entry.bytes()};
  return {{.words = FromProto(entry.pack().words()),
           .dims = FromProto(entry.pack().axes().dims()),
           .keep_dims = entry.pack().axes().keep_dims()},
          entry.bytes()};
}

template <typename Result>
BatchResult FromBatchProto(const Result& result) {
  if (!result.has_error()) return {.created = result.response().created()};
  return {.error = Error(CodeOf(result.error().code()), result.error().message())};
}

std::optional<DaemonStats::Savings> SavingsOf(const v1::StatsResponse& reply) {
  if (!reply.has_unshared()) return std::nullopt;
  const v1::UnsharedStats& unshared = reply.unshared();
  return {{reply.attachments(), {unshared.bytes(), unshared.peak_bytes(), unshared.total_bytes()}}};
}

Resized FromProto(const v1::ResizeResponse& reply) {
  const auto pool = [](const v1::ResizeResponse::Pool& of) {
    return Resized::Pool{of.limit_bytes(), of.entries(), of.resident_bytes()};
  };
  return {pool(reply.before()), pool(reply.after())};
}

// For a call that drops or copies the whole pool. It takes under a tenth of this on a free core.
std::chrono::microseconds AllowanceFor(const Stats& pool) {
  constexpr std::chrono::microseconds kPerEntry{10};
  constexpr uint64_t kBytesPerMicrosecond = 32;
  return kPerEntry * (pool.shapes.entries + pool.tads.entries) +
         std::chrono::microseconds(pool.memory.used_bytes / kBytesPerMicrosecond);
}

}  // namespace

class Daemon::Connection {
 public:
  explicit Connection(Endpoint endpoint) : endpoint_(std::move(endpoint)) { Open(); }

  [[nodiscard]] const std::string& address() const { return address_; }
  [[nodiscard]] const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }
  [[nodiscard]] Stub& stub() const { return *stub_; }

  // Runs `rpc` under the time-out plus `allowance`, and throws unless it returns OK.
  //
  // The daemon closes a connection that is idle, as it is while a command waits for its input or
  // its output. So if one that has worked is found broken, `rpc` runs again on a new one.
  void Run(const std::function<grpc::Status(grpc::ClientContext*)>& rpc,
           std::chrono::microseconds allowance = {}) {
    const auto attempt = [&] {
      grpc::ClientContext context;
      context.set_deadline(std::chrono::system_clock::now() + endpoint_.timeout + allowance);
      return rpc(&context);
    };
    grpc::Status status = attempt();
    if (status.error_code() == grpc::UNAVAILABLE && has_answered_) {
      Open();
      status = attempt();
    }
    if (!status.ok()) throw Error(CodeOf(status.error_code()), Describe(status));
    has_answered_ = true;
  }

  template <typename Request, typename Response>
  Response Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
                const Request& request, std::chrono::microseconds allowance = {}) {
    Response response;
    Run([&](grpc::ClientContext* context) { return (stub().*method)(context, request, &response); },
        allowance);
    return response;
  }

 private:
  [[nodiscard]] bool is_tcp() const { return !endpoint_.target.empty(); }

  void Open() {
    if (is_tcp()) {
      address_ = endpoint_.target;
      channel_ = TcpChannel(endpoint_);
    } else {
      LocalConnection local = ConnectLocally(endpoint_.runtime_dir);
      address_ = local.path;
      channel_ = grpc::CreateInsecureChannelFromFd("localhost", local.socket.Release());
    }
    stub_ = v1::ShapeCache::NewStub(channel_);
  }

  [[nodiscard]] std::string Describe(const grpc::Status& status) const {
    if (status.error_code() == grpc::DEADLINE_EXCEEDED) {
      return fmt::format("the daemon at {} did not answer within {} s: see --timeout", address_,
                         std::chrono::duration<double>(endpoint_.timeout).count());
    }
    if (status.error_code() == grpc::UNIMPLEMENTED) {
      return fmt::format("the daemon at {} is too old for this command: upgrade it", address_);
    }
    if (CodeOf(status.error_code()) != ErrorCode::kUnavailable) return status.error_message();
    // All that a client sees of a refused certificate, or of TLS at one end only, is a closed
    // socket.
    return fmt::format(
        "the daemon at {} is unavailable: {}{}", address_, status.error_message(),
        is_tcp() ? " (check its --grpc-listen, and the TLS options at both ends)" : "");
  }

  Endpoint endpoint_;
  std::string address_;
  bool has_answered_ = false;
  std::shared_ptr<grpc::Channel> channel_;
  std::unique_ptr<Stub> stub_;
};

Daemon::Daemon(const Endpoint& endpoint) : connection_(std::make_unique<Connection>(endpoint)) {}

Daemon::~Daemon() = default;

const std::string& Daemon::address() const { return connection_->address(); }

Interned Daemon::GetOrCreate(const text::Request& request) {
  if (!request.dims) {
    const auto reply =
        connection_->Call(&Stub::GetOrCreate, ToProto<v1::GetOrCreateRequest>(request));
    return {reply.shape().id(), reply.created(), FromProto(reply.shape().words())};
  }
  const auto reply =
      connection_->Call(&Stub::GetOrCreateTad, ToProto<v1::GetOrCreateTadRequest>(request));
  const v1::TadPack& pack = reply.pack();
  return {pack.id(), reply.created(), FromProto(pack.tad_words()), pack.count()};
}

std::vector<BatchResult> Daemon::GetOrCreateBatch(std::span<const text::Request> requests) {
  v1::GetOrCreateBatchRequest shapes;
  v1::GetOrCreateTadBatchRequest packs;
  for (const text::Request& request : requests) {
    if (request.dims) {
      *packs.add_requests() = ToProto<v1::GetOrCreateTadRequest>(request);
    } else {
      *shapes.add_requests() = ToProto<v1::GetOrCreateRequest>(request);
    }
  }
  const auto shape_reply = connection_->Call(&Stub::GetOrCreateBatch, shapes);
  const auto pack_reply = connection_->Call(&Stub::GetOrCreateTadBatch, packs);
  std::vector<BatchResult> results;
  int shape = 0;
  int pack = 0;
  for (const text::Request& request : requests) {
    results.push_back(request.dims ? FromBatchProto(pack_reply.results().at(pack++))
                                   : FromBatchProto(shape_reply.results().at(shape++)));
  }
  return results;
}

std::vector<int64_t> Daemon::Offsets(const text::Request& pack, int64_t count) {
  std::vector<int64_t> offsets;
  offsets.reserve(count);
  const auto stream = [&](grpc::ClientContext* context) {
    offsets.clear();
    const auto reader =
        connection_->stub().StreamOffsets(context, ToProto<v1::StreamOffsetsRequest>(pack));
    for (v1::StreamOffsetsResponse run; reader->Read(&run);) {
      offsets.insert(offsets.end(), run.offsets().begin(), run.offsets().end());
    }
    return reader->Finish();
  };
  // A microsecond for each offset is enough for a link of 64 Mbit/s.
  connection_->Run(stream, std::chrono::microseconds(count));
  return offsets;
}

Interned Daemon::Reshape(const Shape& shape, Int64s extents, std::optional<Order> order) {
  v1::ReshapeRequest request;
  Assign(request.mutable_shape()->mutable_words(), shape.words());
  Assign(request.mutable_extents(), extents);
  request.set_order(ToProto(order));
  const auto reply = connection_->Call(&Stub::Reshape, request);
  return {.id = reply.shape().id(),
          .created = reply.created(),
          .words = FromProto(reply.shape().words()),
          .needs_copy = reply.needs_copy()};
}

bool Daemon::Exists(const text::Request& request) {
  return connection_->Call(&Stub::Exists, ToProto<v1::ExistsRequest>(request)).exists();
}

DaemonStats Daemon::Stats() {
  const auto reply = connection_->Call(&Stub::Stats, v1::StatsRequest());
  const v1::MemoryStats& memory = reply.memory();
  return {internal::FromMessage<shapecache::Stats>(reply),
          internal::FromMessage<FallbackStats>(reply.fallbacks()),
          memory.old_arena_bytes(),
          reply.blocked_sweeps(),
          reply.version(),
          reply.start_time_unix_nanos(),
          SavingsOf(reply),
          reply.uptime_seconds(),
          memory.resident_bytes(),
          reply.process_resident_bytes(),
          reply.resizes(),
          reply.loading()};
}

DaemonStats Daemon::RequireNoRestartSince(const DaemonStats& earlier) {
  DaemonStats now = Stats();
  const bool restarted = now.start_time_unix_nanos != earlier.start_time_unix_nanos;
  if (!restarted && now.resizes == earlier.resizes) return now;
  throw Error(ErrorCode::kUnavailable,
              fmt::format("the daemon at {} has {}: run the command again", address(),
                          restarted ? "restarted" : "resized its pool"));
}

void Daemon::List(const ListFilter& filter, const std::function<void(std::span<Entry>)>& visit) {
  v1::ListRequest request;
  v1::ListFilter& wanted = *request.mutable_filter();
  wanted.set_cache(ToProto(filter.cache));
  wanted.set_order(ToProto(filter.order));
  wanted.set_min_bytes(filter.min_bytes);
  if (filter.rank) wanted.set_rank(*filter.rank);
  if (filter.dtype) wanted.set_dtype(std::string(DTypeName(*filter.dtype)));
  if (filter.held_by) wanted.set_held_by(*filter.held_by);
  const DaemonStats before = Stats();
  do {
    const auto reply = connection_->Call(&Stub::List, request);
    std::vector<Entry> page;
    for (const v1::Entry& entry : reply.entries()) page.push_back(FromProto(entry));
    if (reply.next_page_token().empty()) RequireNoRestartSince(before);
    visit(page);
    request.set_page_token(reply.next_page_token());
  } while (!request.page_token().empty());
}

std::vector<ClientInfo> Daemon::Clients() {
  const auto reply = connection_->Call(&Stub::ListClients, v1::ListClientsRequest());
  std::vector<ClientInfo> clients;
  for (const v1::ClientInfo& client : reply.clients()) {
    clients.push_back({.id = client.id(),
                       .name = client.name(),
                       .pid = client.pid(),
                       .uid = client.uid(),
                       .hits = client.hits(),
                       .misses = client.misses(),
                       .fallbacks = client.fallbacks(),
                       .handles = client.handles(),
                       .held_bytes = client.held_bytes(),
                       .old_arena_bytes = client.old_arena_bytes(),
                       .on_old_pool = client.on_old_pool(),
                       .own_pid = client.own_pid(),
                       .forked = client.forked()});
  }
  return clients;
}

Cleared Daemon::Clear(Cache cache, bool release) {
  v1::ClearRequest request;
  request.set_cache(ToProto(cache));
  request.set_release(release);
  const auto reply = connection_->Call(&Stub::Clear, request, AllowanceFor(Stats()));
  if (release && !reply.has_release()) {
    throw Error(ErrorCode::kUnavailable,
                fmt::format("the pool is cleared, but the daemon at {} is too old for --release",
                            address()));
  }
  return {.shapes = {reply.shapes().dropped(), reply.shapes().kept()},
          .tads = {reply.tads().dropped(), reply.tads().kept()},
          .release = release ? std::optional(FromProto(reply.release())) : std::nullopt};
}

Resized Daemon::Resize(uint64_t limit) {
  v1::ResizeRequest request;
  request.set_limit_bytes(limit);
  return FromProto(connection_->Call(&Stub::Resize, request, AllowanceFor(Stats())));
}

bool Daemon::IsServing() {
  namespace health = grpc::health::v1;
  health::HealthCheckResponse reply;
  connection_->Run([&](grpc::ClientContext* context) {
    return health::Health::Stub(connection_->channel()).Check(context, {}, &reply);
  });
  return reply.status() == health::HealthCheckResponse::SERVING;
}

}  // namespace shapecache::cli
