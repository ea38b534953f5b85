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
  Call(std::shared_ptr<CallContext> context, const Method& method)
      : context_(std::move(context)), method_(method) {}

  // Admits, parses, handles and counts the request that has arrived.
  template <typename Request, typename Result>
  grpc::Status Start(Result& result) {
    const auto begin = std::chrono::steady_clock::now();
    std::optional<ErrorCode> code;
    grpc::Status status;
    try {
      Admit();
      if constexpr (std::is_same_v<Request, v1::ClearRequest>) RequireRightToClear();
      Request parsed;
      Parse(parsed);
      Handle(context_->pool, parsed, result);
    } catch (const Error& error) {
      code = error.code();
      const v1::ItemError item = ToStatus(error);
      status = {static_cast<grpc::StatusCode>(item.code()), item.message()};
    } catch (const std::exception& error) {
      Log(Severity::kError, method_.name() + " failed: " + error.what());
      code = ErrorCode::kUnavailable;
      status = {grpc::StatusCode::UNAVAILABLE, error.what()};
    }
    context_->traffic.CountRequest(Transport::kGrpc, method_.name(), code,
                                   std::chrono::steady_clock::now() - begin);
    return status;
  }

  [[nodiscard]] const std::shared_ptr<CallContext>& context() const { return context_; }
  [[nodiscard]] const Method& method() const { return method_; }
  [[nodiscard]] grpc::ServerContext* rpc() { return &rpc_; }
  [[nodiscard]] grpc::ByteBuffer* request() { return &request_; }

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

  void Parse(google::protobuf::Message& parsed) {
    grpc::Slice bytes;
    request_.DumpToSingleSlice(&bytes);
    request_.Clear();
    ParseRequest({reinterpret_cast<const char*>(bytes.begin()), bytes.size()}, parsed);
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
  const Method& method_;
  grpc::ServerContext rpc_;
  grpc::ByteBuffer request_;
  bool started_ = false;
};

template <typename Request, typename Response>
class UnaryCall final : public Call {
 public:
  using Call::Call;

  // Waits for one request, and for the next when that has come.
  static void Await(const std::shared_ptr<CallContext>& context, const Method& method) {
    auto* call = new UnaryCall(context, method);
    context->service.RequestAsyncUnary(method.index(), call->rpc(), call->request(),
                                       &call->responder_, &context->queue, &context->queue, call);
  }

  void Proceed(bool ok) override {
    if (!ok || std::exchange(answered_, true)) {
      delete this;
      return;
    }
    // The reply leaves before the next call is set up, by when `this` may be gone.
    const std::shared_ptr<CallContext> next_context = context();
    const Method& next_method = method();
    Response response;
    const grpc::Status status = Start<Request>(response);
    responder_.Finish(response, status, this);
    Await(next_context, next_method);
  }

 private:
  grpc::ServerAsyncResponseWriter<Response> responder_{rpc()};
  bool answered_ = false;
};

class OffsetsCall final : public Call {
 public:
  using Call::Call;

  // Waits for one request, and for the next when that has come.
  static void Await(const std::shared_ptr<CallContext>& context, const Method& method) {
    auto* call = new OffsetsCall(context, method);
    context->service.RequestAsyncServerStreaming(method.index(), call->rpc(), call->request(),
                                                 &call->writer_, &context->queue, &context->queue,
                                                 call);
  }

  void Proceed(bool ok) override {
    if (!ok || state_ == State::kFinishing) {
      delete this;
      return;
    }
    grpc::Status status;
    if (std::exchange(state_, State::kWriting) == State::kAwaiting) {
      Await(context(), method());
      status = Start<v1::StreamOffsetsRequest>(chunks_);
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
