// The life of one call on gRPC's completion-queue API.
//
// The synchronous API would give a thread to each peer that does not take its reply, and the
// callback API of 1.51 naps for 100 ms whenever it has been idle for a second.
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

// Hands requests over as bytes, so that none is parsed before it is admitted.
class Service final : public v1::ShapeCache::AsyncService {
 public:
  using grpc::Service::RequestAsyncServerStreaming;
  using grpc::Service::RequestAsyncUnary;
};

// What all calls share. It shuts the queue down when the server and the last call have let go of
// it, since no operation may start after that.
struct CallContext {
  ~CallContext() { queue.Shutdown(); }

  const Backend backend;
  const GrpcOptions& options;
  const LocalCallers& local_callers;
  Service& service;
  grpc::ServerCompletionQueue& queue;
  // These are apart, so that slow readers of offsets hold up no listing and no import.
  ReplyBudget& budget_for_offsets;
  ReplyBudget& budget_for_items;
  // Each has the cap to itself, so that a daemon that is full of calls can still be observed.
  std::atomic<uint32_t> stats_calls = 0;
  std::atomic<uint32_t> other_calls = 0;
  TroubleLog calls_past_cap;
  TroubleLog calls_denied;
};

// Whether only some callers may make this request.
template <typename Request>
constexpr bool kIsPrivileged =
    std::is_same_v<Request, v1::ClearRequest> || std::is_same_v<Request, v1::ResizeRequest>;

// What an operation on the queue is tagged with.
class Tag {
 public:
  virtual ~Tag() = default;

  // Goes on after the operation has ended, well or not.
  virtual void Proceed(bool ok) = 0;
};

// Learns that a call is over. Before the reply, that means that the caller has cancelled, timed out
// or hung up. gRPC delivers this tag only if the call starts, and it then deletes itself.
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

// A call has one operation outstanding at a time, so one thread at a time uses it. It owns itself,
// and once it has started an operation another thread may delete it.
class Call : public Tag {
 public:
  ~Call() override {
    if (counted_in_ != nullptr) counted_in_->fetch_sub(1, std::memory_order_relaxed);
  }

 protected:
  Call(std::shared_ptr<CallContext> context, const Method& method)
      : context_(std::move(context)), method_(method) {}

  // Runs `step`, and returns what it throws. Its time counts as work on this call.
  template <typename Step>
  std::optional<Error> Try(Step step) {
    const auto begin = std::chrono::steady_clock::now();
    std::optional<Error> failure;
    try {
      step();
    } catch (const Error& error) {
      failure = error;
    } catch (const std::exception& error) {
      Log(Severity::kError, method_.name() + " failed: " + error.what());
      failure = Error(ErrorCode::kUnavailable, error.what());
    }
    worked_ += std::chrono::steady_clock::now() - begin;
    return failure;
  }

  // Counts the request in the metrics, and returns its status.
  [[nodiscard]] grpc::Status Conclude(const std::optional<Error>& failure) const {
    const auto code = failure ? std::optional(failure->code()) : std::nullopt;
    context_->backend.traffic.CountRequest(Transport::kGrpc, method_.name(), code, worked_);
    if (!failure) return grpc::Status::OK;
    const v1::ItemError item = ToStatus(*failure);
    return {static_cast<grpc::StatusCode>(item.code()), item.message()};
  }

  // Throws unless the request that has arrived may be served.
  template <typename Request>
  void Admit() {
    CountIn(std::is_same_v<Request, v1::StatsRequest> ? context_->stats_calls
                                                      : context_->other_calls);
    if constexpr (kIsPrivileged<Request>) RequirePrivilege();
  }

  // For the log.
  [[nodiscard]] std::string Caller() const {
    if (!rpc_.peer().starts_with("ipv")) return context_->local_callers.Describe(IsOwnerOrRoot());
    const std::string name = AuthProperty(GRPC_X509_CN_PROPERTY_NAME);
    return name.empty() ? rpc_.peer() : rpc_.peer() + " (certificate \"" + name + "\")";
  }

  // Takes the request's bytes out of gRPC's buffers, which may be far larger than they are.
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

  // Empty if the connection has none.
  [[nodiscard]] std::string AuthProperty(const char* name) const {
    const auto auth = rpc_.auth_context();
    const auto values = auth ? auth->FindPropertyValues(name) : std::vector<grpc::string_ref>();
    return values.empty() ? "" : std::string(values[0].data(), values[0].size());
  }

  // GrpcServer gives "local" credentials to the connections of its own user and root alone.
  [[nodiscard]] bool IsOwnerOrRoot() const {
    return AuthProperty(GRPC_TRANSPORT_SECURITY_TYPE_PROPERTY_NAME) == "local";
  }

  void RequirePrivilege() const {
    if (context_->options.allow_clear_by_anyone || IsOwnerOrRoot()) return;
    context_->calls_denied.Warn("denied " + method_.name() + " to " + Caller());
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

template <typename Request, typename Response>
class UnaryCall final : public Call {
 public:
  using Call::Call;

  // Waits for one request, and for the next when that has come.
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
    // The reply leaves before the next call is set up, by when `this` may be gone.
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

  // The request waits as bytes, since parsed it can be many times as large.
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
    responder_.Finish(response, Conclude(std::nullopt), this);
  }

  void Fail(const Error& error) {
    share_.reset();
    state_ = State::kFinishing;
    responder_.FinishWithError(Conclude(error), this);
  }

  State state_ = State::kAwaiting;
  EndOfCall* end_ = nullptr;  // Owned until the call starts, and not to be used after that.
  std::stop_token abandoned_;
  std::string waiting_request_;
  std::optional<grpc::Alarm> alarm_;
  std::optional<ReplyBudget::Share> share_;  // Until gRPC has sent the reply, or dropped it.
  grpc::ServerAsyncResponseWriter<Response> responder_{rpc()};
};

class OffsetsCall final : public Call {
 public:
  using Call::Call;

  // Waits for one request, and for the next when that has come.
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
      status = Conclude(Try([this] {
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
