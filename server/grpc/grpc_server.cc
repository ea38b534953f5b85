#include "server/grpc/grpc_server.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <chrono>
#include <list>
#include <thread>
#include <utility>
#include <vector>

#include <absl/synchronization/mutex.h>
#include <grpc/grpc.h>
#include <grpc/support/cpu.h>
#include <grpcpp/alarm.h>
#include <grpcpp/create_channel_posix.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include "core/tls/pem_files.h"
#include "grpc/health/v1/health.grpc.pb.h"
#include "proto/library_logs.h"
#include "server/grpc/acceptor.h"
#include "server/grpc/calls.h"
#include "server/grpc/reply_budget.h"
#include "server/host/peer_user.h"
#include "server/log.h"

namespace shapecache::server {
namespace {

using internal::UniqueFd;
// Takes accepted connections into the server, all with the same credentials.
using Entrance = grpc::experimental::ExternalConnectionAcceptor;

constexpr int kThreads = 4;
constexpr int kMaxReflectionThreads = 32;  // gRPC starts one for each open stream.
constexpr int kMaxCallsPerConnection = 64;
constexpr int kMaxRequestBytes = 1 << 20;  // A full batch of rank-32 shapes fits.
constexpr size_t kMaxBufferBytes = size_t{64} << 20;
constexpr int kHandshakeMs = 10'000;
constexpr int kKeepaliveMs = 30'000;
constexpr int kMaxIdleMs = 300'000;
constexpr std::chrono::seconds kStopGrace(1);
constexpr std::chrono::seconds kOwnCallTimeout(30);

void SetLimits(grpc::ServerBuilder& builder) {
  grpc::ResourceQuota quota;
  builder.SetResourceQuota(quota.SetMaxThreads(kMaxReflectionThreads).Resize(kMaxBufferBytes));
  builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
  // gRPC 1.51 would inflate a compressed request to any size.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxCallsPerConnection);
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, kHandshakeMs);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, kMaxIdleMs);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
}

std::shared_ptr<grpc::ServerCredentials> TcpCredentials(const TlsFiles& files) {
  if (!files.enabled()) return grpc::InsecureServerCredentials();
  const tls::Identity own =
      tls::LoadIdentity({"--tls-cert", files.certificate}, {"--tls-key", files.key});
  grpc::SslServerCredentialsOptions options(
      GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = tls::LoadAuthorities({"--tls-client-ca", files.client_ca});
  options.pem_key_cert_pairs = {{own.key, own.chain}};
  return grpc::SslServerCredentials(options);
}

std::unique_ptr<Entrance> AddEntrance(grpc::ServerBuilder& builder,
                                      std::shared_ptr<grpc::ServerCredentials> credentials) {
  return builder.experimental().AddExternalConnectionAcceptor(
      grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
      std::move(credentials));
}

// Newer releases of gRPC drop a connection that comes without its listener's descriptor.
void Enter(Entrance& entrance, int listener, UniqueFd connection) {
  Entrance::NewConnectionParameters parameters{.listener_fd = listener, .fd = connection.Release()};
  entrance.HandleNewConnection(&parameters);
}

void AwaitEachMethod(const std::shared_ptr<CallContext>& context) {
  const auto named = [](const char* name) -> const Method& {
    return *v1::Shape::descriptor()->file()->service(0)->FindMethodByName(name);
  };
  UnaryCall<v1::GetOrCreateRequest, v1::GetOrCreateResponse>::Await(context, named("GetOrCreate"));
  UnaryCall<v1::GetOrCreateTadRequest, v1::GetOrCreateTadResponse>::Await(context,
                                                                          named("GetOrCreateTad"));
  UnaryCall<v1::GetOrCreateBatchRequest, v1::GetOrCreateBatchResponse>::Await(
      context, named("GetOrCreateBatch"));
  UnaryCall<v1::GetOrCreateTadBatchRequest, v1::GetOrCreateTadBatchResponse>::Await(
      context, named("GetOrCreateTadBatch"));
  UnaryCall<v1::ReshapeRequest, v1::ReshapeResponse>::Await(context, named("Reshape"));
  UnaryCall<v1::ExistsRequest, v1::ExistsResponse>::Await(context, named("Exists"));
  UnaryCall<v1::StatsRequest, v1::StatsResponse>::Await(context, named("Stats"));
  UnaryCall<v1::ListRequest, v1::ListResponse>::Await(context, named("List"));
  UnaryCall<v1::ListClientsRequest, v1::ListClientsResponse>::Await(context, named("ListClients"));
  UnaryCall<v1::ClearRequest, v1::ClearResponse>::Await(context, named("Clear"));
  UnaryCall<v1::ResizeRequest, v1::ResizeResponse>::Await(context, named("Resize"));
  OffsetsCall::Await(context, named("StreamOffsets"));
}

// Breaks the connections that are still open, when its alarm rings or is cancelled.
class Disconnect final : public Tag {
 public:
  explicit Disconnect(std::list<Acceptor>& acceptors) : acceptors_(acceptors) {}

  void Proceed(bool /*ok*/) override {
    for (Acceptor& acceptor : acceptors_) acceptor.Disconnect();
  }

 private:
  std::list<Acceptor>& acceptors_;
};

void RunTags(grpc::ServerCompletionQueue& queue) {
  void* tag = nullptr;
  bool ok = false;
  while (queue.Next(&tag, &ok)) static_cast<Tag*>(tag)->Proceed(ok);
}

}  // namespace

class GrpcServer::Impl {
 public:
  Impl(const Backend& backend, GrpcOptions options) : options_(std::move(options)) {
    // Debian's Abseil would otherwise record every lock that gRPC takes, under one global lock.
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
    internal::ForwardLibraryLogs([](bool is_error, std::string_view message) {
      Log(is_error ? Severity::kWarning : Severity::kDebug, message);
    });
    // Never undone: after a write has had to wait, grpc_shutdown waits 10 seconds for a poller.
    grpc_init();
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();

    grpc::ServerBuilder builder;
    SetLimits(builder);
    tcp_ = AddEntrance(builder, TcpCredentials(options_.tls));
    // The two look alike on the wire. A call can tell them apart, and so knows who may clear.
    owners_ = AddEntrance(builder, grpc::experimental::LocalServerCredentials(UDS));
    others_ = AddEntrance(builder, grpc::InsecureServerCredentials());
    builder.RegisterService(&service_);
    queue_ = builder.AddCompletionQueue();
    server_ = builder.BuildAndStart();
    if (!server_) throw Error(ErrorCode::kUnavailable, "cannot start the gRPC server");
    server_->GetHealthCheckService()->SetServingStatus(v1::ShapeCache::service_full_name(), true);

    context_.reset(new CallContext{backend, options_, callers_, service_, *queue_,
                                   budget_for_offsets_, budget_for_items_});
  }

  // This is apart from the constructor so that the destructor cleans up if a thread cannot start.
  void StartThreads() {
    for (int i = 0; i < kThreads; ++i) {
      AwaitEachMethod(context_);
      threads_.emplace_back(RunTags, std::ref(*queue_));
    }
  }

  ~Impl() {
    for (Acceptor& acceptor : acceptors_) acceptor.Stop();
    server_->GetHealthCheckService()->Shutdown();
    // A deadline alone is not enough: gRPC first waits for any write that a peer does not read.
    const auto deadline = std::chrono::system_clock::now() + kStopGrace;
    Disconnect disconnect(acceptors_);
    grpc::Alarm alarm;
    alarm.Set(queue_.get(), deadline, &disconnect);
    server_->Shutdown(deadline);
    alarm.Cancel();
    context_.reset();
    RunTags(*queue_);  // There may be no other thread to do it.
    threads_.clear();
  }

  // The call has a socket pair of its own, so the sockets' mode and the caps cannot refuse it.
  void RequireAnAnswer(int listener) {
    namespace health = grpc::health::v1;
    auto [server_end, client_end] = internal::CreateSocketPair(SOCK_STREAM);
    Enter(*owners_, listener, std::move(server_end));
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + kOwnCallTimeout);
    health::HealthCheckResponse reply;
    const grpc::Status status =
        health::Health::Stub(grpc::CreateInsecureChannelFromFd("self", client_end.Release()))
            .Check(&context, {}, &reply);
    if (status.ok()) return;
    throw Error(ErrorCode::kUnavailable, "the daemon's own gRPC call got no answer from gRPC " +
                                             grpc::Version() + ": " + status.error_message());
  }

  void ServeUnix(UniqueFd socket) {
    Serve(std::move(socket), [this](int listener, UniqueFd connection) {
      const bool owner_or_root = PeerIsOwnerOrRoot(connection.get());
      callers_.Add(connection.get(), owner_or_root);
      Enter(owner_or_root ? *owners_ : *others_, listener, std::move(connection));
    });
  }

  void ServeTcp(UniqueFd socket) {
    Serve(std::move(socket), [this](int listener, UniqueFd connection) {
      const int on = 1;
      setsockopt(connection.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
      Enter(*tcp_, listener, std::move(connection));
    });
  }

 private:
  void Serve(UniqueFd listener, std::function<void(int, UniqueFd)> on_connection) {
    const auto on_refusal = [this, &traffic = context_->backend.traffic] {
      traffic.CountGrpcRefusal();
      refusals_.Warn("refused a gRPC connection: the daemon has its maximum of " +
                     std::to_string(options_.max_connections) + "; raise --max-grpc-connections");
    };
    acceptors_.emplace_back(
        std::move(listener),
        Acceptor::Options{options_.max_connections, std::move(on_connection), on_refusal});
  }

  const GrpcOptions options_;
  LocalCallers callers_;
  TroubleLog refusals_;
  ReplyBudget budget_for_offsets_{/*total_bytes=*/12 << 20, /*largest_reply_bytes=*/4 << 20};
  ReplyBudget budget_for_items_{/*total_bytes=*/4 << 20, /*largest_reply_bytes=*/1 << 20};
  Service service_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<Entrance> tcp_;
  std::unique_ptr<Entrance> owners_;
  std::unique_ptr<Entrance> others_;
  std::vector<std::jthread> threads_;  // They end when the last call lets go of `context_`.
  std::shared_ptr<CallContext> context_;
  std::list<Acceptor> acceptors_;
};

GrpcServer::Threads GrpcServer::ThreadsNeeded(int listeners) {
  // These are gRPC 1.51's pools. A connection can hang if one of them cannot grow under load.
  const int cores = static_cast<int>(gpr_cpu_num_cores());
  const Threads executors = {2, 1 + 2 * cores};
  const Threads event_engine = {1 + std::clamp(cores, 2, 32), 2 + std::clamp(cores, 2, 32)};
  const Threads reflection = {1, kMaxReflectionThreads};
  const int timers = 3;  // They come and go with no load.
  const int health = std::clamp(cores / 2, 2, 16);
  const int reply_budgets = 2;
  const int fixed = timers + health + kThreads + reply_budgets + listeners;
  return {fixed + executors.idle + event_engine.idle + reflection.idle,
          fixed + executors.busy + event_engine.busy + reflection.busy};
}

GrpcServer::GrpcServer(const Backend& backend, GrpcOptions options)
    : impl_(std::make_unique<Impl>(backend, std::move(options))) {
  impl_->StartThreads();
}

GrpcServer::~GrpcServer() = default;

void GrpcServer::RequireAnAnswer(int listener) { impl_->RequireAnAnswer(listener); }

void GrpcServer::ServeUnix(UniqueFd listener) { impl_->ServeUnix(std::move(listener)); }

void GrpcServer::ServeTcp(UniqueFd listener) { impl_->ServeTcp(std::move(listener)); }

}  // namespace shapecache::server
