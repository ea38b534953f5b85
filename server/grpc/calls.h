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
#include <string>
#include <type_traits>
#include <utility>

#include <grpc/grpc_security_constants.h>
#include <grpcpp/security/auth_context.h>

#include "server/grpc/grpc_server.h"
#include "server/grpc/handlers.h"
#include "server/log.h"
#include "shapecache/v1/shape_cache.grpc.pb.h"

namespace shapecache::server {

using Service = v1::ShapeCache::AsyncService;

// What all calls share. It shuts the queue down when the server and the last call have let go of
// it, since no operation may start after that.
struct CallContext {
  ~CallContext() { queue.Shutdown(); }

  internal::Pool& pool;
  Traffic& traffic;
  const GrpcOptions& options;
  Service& service;
  grpc::ServerCompletionQueue& queue;
  std::atomic<uint32_t> calls_in_progress = 0;
};

// A tag on the queue. It has one operation outstanding at a time, so one thread at a time uses it.
// It owns itself, and once it has started an operation another thread may delete it.
class Call {
 public:
  virtual ~Call() {
    if (started_) context_->calls_in_progress.fetch_sub(1, std::memory_order_relaxed);
  }

  // Goes on after the outstanding operation has ended, well or not.
  virtual void Proceed(bool ok) = 0;

 protected:
  Call(std::shared_ptr<CallContext> context, const char* method)
      : context_(std::move(context)), method_(method) {}

  // Admits, handles and counts a request that has arrived.
  template <typename Request, typename Result>
  grpc::Status Start(const Request& request, Result& result) {
    const auto begin = std::chrono::steady_clock::now();
    std::optional<ErrorCode> code;
    grpc::Status status;
    try {
      Admit();
      if constexpr (std::is_same_v<Request, v1::ClearRequest>) RequireRightToClear();
      Handle(context_->pool, request, result);
    } catch (const Error& error) {
      code = error.code();
      const v1::ItemError item = ToStatus(error);
      status = {static_cast<grpc::StatusCode>(item.code()), item.message()};
    } catch (const std::exception& error) {
      Log(Severity::kError, std::string(method_) + " failed: " + error.what());
      code = ErrorCode::kUnavailable;
      status = {grpc::StatusCode::UNAVAILABLE, error.what()};
    }
    context_->traffic.CountRequest(Transport::kGrpc, method_, code,
                                   std::chrono::steady_clock::now() - begin);
    return status;
  }

  [[nodiscard]] const std::shared_ptr<CallContext>& context() const { return context_; }
  [[nodiscard]] const char* method() const { return method_; }
  [[nodiscard]] grpc::ServerContext* rpc() { return &rpc_; }

 private:
  void Admit() {
    const uint32_t cap = context_->options.max_calls;
    if (context_->calls_in_progress.fetch_add(1, std::memory_order_relaxed) >= cap) {
      context_->calls_in_progress.fetch_sub(1, std::memory_order_relaxed);
      throw Error(ErrorCode::kExhausted, "the daemon has " + std::to_string(cap) +
                                             " calls in progress (--max-grpc-calls): try again");
    }
    started_ = true;
  }

  // GrpcServer gives "local" credentials to the connections of its own user and root alone.
  void RequireRightToClear() const {
    if (context_->options.allow_clear_by_anyone) return;
    if (const auto auth = rpc_.auth_context()) {
      for (const auto& type :
           auth->FindPropertyValues(GRPC_TRANSPORT_SECURITY_TYPE_PROPERTY_NAME)) {
        if (type == "local") return;
      }
    }
    throw Error(ErrorCode::kPermissionDenied,
                "only the daemon's own user and root may clear the pool, through grpc.sock, unless "
                "the daemon runs with --allow-clear-by-anyone");
  }

  std::shared_ptr<CallContext> context_;
  const char* method_;
  grpc::ServerContext rpc_;
  bool started_ = false;
};

template <typename Request, typename Response>
class UnaryCall final : public Call {
 public:
  using Responder = grpc::ServerAsyncResponseWriter<Response>;
  using Requester = void (Service::*)(grpc::ServerContext*, Request*, Responder*,
                                      grpc::CompletionQueue*, grpc::ServerCompletionQueue*, void*);

  // Waits for one request, and for the next when that has come.
  static void Await(std::shared_ptr<CallContext> context, const char* method, Requester requester) {
    auto* call = new UnaryCall(std::move(context), method, requester);
    CallContext& shared = *call->context();
    (shared.service.*requester)(call->rpc(), &call->request_, &call->responder_, &shared.queue,
                                &shared.queue, call);
  }

  void Proceed(bool ok) override {
    if (!ok || std::exchange(answered_, true)) {
      delete this;
      return;
    }
    // The reply leaves first. Copies, since `this` may be gone by then.
    auto await_next = [context = context(), method = method(), requester = requester_]() mutable {
      Await(std::move(context), method, requester);
    };
    Response response;
    const grpc::Status status = Start(request_, response);
    responder_.Finish(response, status, this);
    await_next();
  }

 private:
  UnaryCall(std::shared_ptr<CallContext> context, const char* method, Requester requester)
      : Call(std::move(context), method), requester_(requester) {}

  Requester requester_;
  Request request_;
  Responder responder_{rpc()};
  bool answered_ = false;
};

class OffsetsCall final : public Call {
 public:
  // Waits for one request, and for the next when that has come.
  static void Await(std::shared_ptr<CallContext> context) {
    auto* call = new OffsetsCall(std::move(context));
    CallContext& shared = *call->context();
    shared.service.RequestStreamOffsets(call->rpc(), &call->request_, &call->writer_, &shared.queue,
                                        &shared.queue, call);
  }

  void Proceed(bool ok) override {
    if (!ok || state_ == State::kFinishing) {
      delete this;
      return;
    }
    grpc::Status status;
    if (std::exchange(state_, State::kWriting) == State::kAwaiting) {
      Await(context());
      status = Start(request_, chunks_);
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

  explicit OffsetsCall(std::shared_ptr<CallContext> context)
      : Call(std::move(context), "StreamOffsets") {}

  State state_ = State::kAwaiting;
  v1::StreamOffsetsRequest request_;
  OffsetChunks chunks_;
  grpc::ServerAsyncWriter<v1::StreamOffsetsResponse> writer_{rpc()};
};

}  // namespace shapecache::server
