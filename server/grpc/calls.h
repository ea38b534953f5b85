// The state machines that serve gRPC calls through the completion-queue API.
//
// The other two APIs do not suit the daemon. The synchronous one would tie up a thread for each
// peer that does not read its reply, and the callback API of gRPC 1.51 sleeps for 100 ms whenever
// it has been idle for a second.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <grpc/grpc_security_constants.h>
#include <grpcpp/alarm.h>
#include <grpcpp/security/auth_context.h>

#include "server/grpc/grpc_server.h"
#include "server/grpc/handlers.h"
#include "server/grpc/local_callers.h"
#include "server/grpc/reply_budget.h"
#include "server/grpc/request_parser.h"
#include "server/log.h"
#include "shapecache/v1/shape_cache.grpc.pb.h"

namespace shapecache::server {

using Method = google::protobuf::MethodDescriptor;

// Exposes gRPC's untyped request functions. They deliver a request as bytes, so that it is not
// parsed until Call::Admit has accepted it.
class Service final : public v1::ShapeCache::AsyncService {
 public:
  using grpc::Service::RequestAsyncServerStreaming;
  using grpc::Service::RequestAsyncUnary;
};

// The state that all calls share. No operation may start on a queue that is shut down, so the
// destructor shuts it down, once the server and the last call have dropped their references.
struct CallContext {
  ~CallContext() { queue.Shutdown(); }

  const Backend backend;
  const GrpcOptions& options;
  const LocalCallers& local_callers;
  Service& service;
  grpc::ServerCompletionQueue& queue;
  // These are separate, so that slow readers of offsets cannot delay listings and imports.
  ReplyBudget& budget_for_offsets;
  ReplyBudget& budget_for_items;
  // The calls in progress. --max-grpc-calls applies to each count separately, so that Stats still
  // works when other calls have reached the cap.
  std::atomic<uint32_t> stats_calls = 0;
  std::atomic<uint32_t> other_calls = 0;
  TroubleLog calls_past_cap;
  TroubleLog calls_denied;
};

// Whether the request is restricted to the daemon's own user and root, unless
// --allow-clear-by-anyone is set.
template <typename Request>
constexpr bool kIsPrivileged =
    std::is_same_v<Request, v1::ClearRequest> || std::is_same_v<Request, v1::ResizeRequest>;

// The tag of an operation on the completion queue.
class Tag {
 public:
  virtual ~Tag() = default;

  // Called when the operation has completed. `ok` is gRPC's flag for whether it succeeded.
  virtual void Proceed(bool ok) = 0;
};

// The tag for AsyncNotifyWhenDone, which requests a stop on token() when the call is over. If that
// happens before the reply, the caller has cancelled, timed out or hung up. gRPC delivers this tag
// only if the call starts, and the tag then deletes itself.
class EndOfCall final : public Tag {
 public:
  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }

  void Proceed(bool /*ok*/) override {
    source_.request_stop();
    delete this;
  }

 private:
  std::stop_source source_;
};

// The base class of a call. A call has one operation outstanding at a time, so only one thread uses
// it at a time. It owns itself. Do not touch it after starting an operation, since another thread
// may complete that and delete the call.
class Call : public Tag {
 public:
  ~Call() override {
    if (counted_in_ != nullptr) counted_in_->fetch_sub(1, std::memory_order_relaxed);
  }

 protected:
  Call(std::shared_ptr<CallContext> context, const Method& method)
      : context_(std::move(context)), method_(method) {}

  // Runs `step`, and returns the error that it throws, if any. Its running time is added to this
  // call's duration in the metrics.
  template <typename Step>
  std::optional<Error> Try(Step step) {
    const auto begin = std::chrono::steady_clock::now();
    std::optional<Error> failure;
    try {
      step();
    } catch (const Error& error) {
      failure = error;
    } catch (const std::exception& error) {
      Log(Severity::kError, std::string(method_.name()) + " failed: " + error.what());
      failure = Error(ErrorCode::kUnavailable, error.what());
    }
    worked_ += std::chrono::steady_clock::now() - begin;
    return failure;
  }

  // Counts the request in the metrics, and returns its status.
  [[nodiscard]] grpc::Status CountAndMakeStatus(const std::optional<Error>& failure) const {
    const auto code = failure ? std::optional(failure->code()) : std::nullopt;
    context_->backend.traffic.CountRequest(Transport::kGrpc, method_.name(), code, worked_);
    if (!failure) return grpc::Status::OK;
    const v1::ItemError item = ToStatus(*failure);
    return {static_cast<grpc::StatusCode>(item.code()), item.message()};
  }

  // Counts the call as in progress. Throws Error if that exceeds the cap on calls, or if the caller
  // lacks the privilege for this request.
  template <typename Request>
  void Admit() {
    CountIn(std::is_same_v<Request, v1::StatsRequest> ? context_->stats_calls
                                                      : context_->other_calls);
    if constexpr (kIsPrivileged<Request>) RequirePrivilege();
  }

  // Describes the caller, for the log.
  [[nodiscard]] std::string Caller() const {
    if (!rpc_.peer().starts_with("ipv")) return context_->local_callers.Describe(IsOwnerOrRoot());
    const std::string name = AuthProperty(GRPC_X509_CN_PROPERTY_NAME);
    return name.empty() ? rpc_.peer() : rpc_.peer() + " (certificate \"" + name + "\")";
  }

  // Copies the request's bytes and frees gRPC's buffers, which may be far larger than the request.
  std::string TakeRequest() {
    grpc::Slice bytes;
    request_.DumpToSingleSlice(&bytes);
    request_.Clear();
    return {reinterpret_cast<const char*>(bytes.begin()), bytes.size()};
  }

  [[nodiscard]] const std::shared_ptr<CallContext>& context() const { return context_; }
  [[nodiscard]] const Method& method() const { return method_; }
  [[nodiscard]] grpc::ServerContext* rpc() { return &rpc_; }
  [[nodiscard]] grpc::ByteBuffer* request_buffer() { return &request_; }

 private:
  void CountIn(std::atomic<uint32_t>& calls) {
    const uint32_t cap = context_->options.max_calls;
    if (calls.fetch_add(1, std::memory_order_relaxed) >= cap) {
      calls.fetch_sub(1, std::memory_order_relaxed);
      const std::string cause =
          "the daemon has " + std::to_string(cap) + " calls in progress (--max-grpc-calls)";
      context_->calls_past_cap.Warn("refused a gRPC call: " + cause);
      throw Error(ErrorCode::kExhausted, cause + ": try again");
    }
    counted_in_ = &calls;
  }

  // Returns a property of the connection's authentication, or "" if it has no such property.
  [[nodiscard]] std::string AuthProperty(const char* name) const {
    const auto auth = rpc_.auth_context();
    const auto values = auth ? auth->FindPropertyValues(name) : std::vector<grpc::string_ref>();
    return values.empty() ? "" : std::string(values[0].data(), values[0].size());
  }

  // GrpcServer gives "local" credentials only to connections from the daemon's own user or root.
  [[nodiscard]] bool IsOwnerOrRoot() const {
    return AuthProperty(GRPC_TRANSPORT_SECURITY_TYPE_PROPERTY_NAME) == "local";
  }

  void RequirePrivilege() const {
    if (context_->options.allow_clear_by_anyone || IsOwnerOrRoot()) return;
    context_->calls_denied.Warn("denied " + std::string(method_.name()) + " to " + Caller());
    throw Error(ErrorCode::kPermissionDenied,
                "only the daemon's own user and root may clear or resize the pool, through "
                "grpc.sock, unless the daemon runs with --allow-clear-by-anyone");
  }

  std::shared_ptr<CallContext> context_;
  const Method& method_;
  grpc::ServerContext rpc_;
  grpc::ByteBuffer request_;
  std::atomic<uint32_t>* counted_in_ = nullptr;
  std::chrono::nanoseconds worked_{};
};

// A call with one request and one reply. If the reply may be large, the call first waits for room
// in a ReplyBudget.
template <typename Request, typename Response>
class UnaryCall final : public Call {
 public:
  using Call::Call;

  // Creates a call that awaits a request for `method`. When one arrives, it creates the next call.
  static void Await(const std::shared_ptr<CallContext>& context, const Method& method) {
    auto* call = new UnaryCall(context, method);
    if constexpr (kIsBatch) {
      call->end_ = new EndOfCall;
      call->abandoned_ = call->end_->token();
      call->rpc()->AsyncNotifyWhenDone(call->end_);
    }
    context->service.RequestAsyncUnary(method.index(), call->rpc(), call->request_buffer(),
                                       &call->responder_, &context->queue, &context->queue, call);
  }

  void Proceed(bool ok) override {
    if (!ok || state_ == State::kFinishing) {
      if (state_ == State::kAwaiting) delete end_;
      delete this;
      return;
    }
    if (state_ == State::kWaitingForBudget) return Resume();
    // Answer first and set up the next call afterwards, so that the reply is not delayed. `this`
    // may be deleted by then, so copy what Await needs.
    const std::shared_ptr<CallContext> next_context = context();
    const Method& next_method = method();
    Start();
    Await(next_context, next_method);
  }

 private:
  enum class State { kAwaiting, kWaitingForBudget, kFinishing };

  static constexpr bool kIsBatch = requires(const Request& request) { request.requests(); };

  void Start() {
    std::string bytes;
    Request request;
    const std::optional<Error> failure = Try([&] {
      Admit<Request>();
      bytes = TakeRequest();
      ParseRequest(bytes, request);
    });
    if (failure) return Fail(*failure);
    if (const ReplyKind kind = ReplyKindOf(request); kind != ReplyKind::kSmall) {
      ReplyBudget& budget =
          kind == ReplyKind::kOffsets ? context()->budget_for_offsets : context()->budget_for_items;
      share_ = budget.TryGetShare();
      if (!share_) return WaitForBudget(budget, std::move(bytes));
    }
    Answer(request);
  }

  // Keeps the request as bytes while it waits, since the parsed message can be many times as large.
  void WaitForBudget(ReplyBudget& budget, std::string bytes) {
    state_ = State::kWaitingForBudget;
    waiting_request_ = std::move(bytes);
    const auto resume_on_queue = [this](ReplyBudget::Share share) {
      share_ = std::move(share);
      alarm_.emplace().Set(&context()->queue, gpr_time_0(GPR_CLOCK_MONOTONIC), this);
    };
    try {
      budget.AwaitShare(waiting_request_.size(), resume_on_queue);
    } catch (const Error& error) {
      std::string().swap(waiting_request_);
      Fail(error);
    }
  }

  void Resume() {
    Request request;
    const std::optional<Error> failure =
        Try([&] { ParseRequest(std::exchange(waiting_request_, {}), request); });
    if (failure) return Fail(*failure);
    Answer(request);
  }

  void Answer(const Request& request) {
    Response response;
    const std::optional<Error> failure = Try([&] {
      const Backend& backend = context()->backend;
      if constexpr (kIsPrivileged<Request>) {
        Handle(backend.admin, request, response, Caller());
      } else {
        backend.pool.Use([&](internal::Pool& pool) {
          response.Clear();
          if constexpr (kIsBatch) {
            Handle(pool, request, response, abandoned_);
          } else if constexpr (std::is_same_v<Request, v1::StatsRequest>) {
            Handle(pool, request, response, backend.status);
          } else {
            Handle(pool, request, response);
          }
        });
      }
      if (share_) share_->Commit(response.ByteSizeLong());
    });
    if (failure) return Fail(*failure);
    state_ = State::kFinishing;
    responder_.Finish(response, CountAndMakeStatus(std::nullopt), this);
  }

  void Fail(const Error& error) {
    share_.reset();
    state_ = State::kFinishing;
    responder_.FinishWithError(CountAndMakeStatus(error), this);
  }

  State state_ = State::kAwaiting;
  EndOfCall* end_ = nullptr;  // This call owns it until the call starts. Do not use it after that.
  std::stop_token abandoned_;
  std::string waiting_request_;
  std::optional<grpc::Alarm> alarm_;
  std::optional<ReplyBudget::Share> share_;  // Kept until gRPC has sent or dropped the reply.
  grpc::ServerAsyncResponseWriter<Response> responder_{rpc()};
};

// A StreamOffsets call. It writes one chunk of offsets at a time.
class OffsetsCall final : public Call {
 public:
  using Call::Call;

  // Creates a call that awaits a request for `method`. When one arrives, it creates the next call.
  static void Await(const std::shared_ptr<CallContext>& context, const Method& method) {
    auto* call = new OffsetsCall(context, method);
    context->service.RequestAsyncServerStreaming(method.index(), call->rpc(),
                                                 call->request_buffer(), &call->writer_,
                                                 &context->queue, &context->queue, call);
  }

  void Proceed(bool ok) override {
    if (!ok || state_ == State::kFinishing) {
      delete this;
      return;
    }
    grpc::Status status;
    if (std::exchange(state_, State::kWriting) == State::kAwaiting) {
      Await(context(), method());
      status = CountAndMakeStatus(Try([this] {
        Admit<v1::StreamOffsetsRequest>();
        v1::StreamOffsetsRequest request;
        ParseRequest(TakeRequest(), request);
        context()->backend.pool.Use([&](internal::Pool& pool) { Handle(pool, request, chunks_); });
      }));
    }
    if (v1::StreamOffsetsResponse message; NextMessage(chunks_, message)) {
      writer_.Write(message, this);
    } else {
      state_ = State::kFinishing;
      writer_.Finish(status, this);
    }
  }

 private:
  enum class State { kAwaiting, kWriting, kFinishing };

  State state_ = State::kAwaiting;
  OffsetChunks chunks_;
  grpc::ServerAsyncWriter<v1::StreamOffsetsResponse> writer_{rpc()};
};

}  // namespace shapecache::server
