// A gRPC client for tests, with default settings.
#pragma once

#include <chrono>
#include <memory>
#include <stdexcept>
#include <string>

#include <grpcpp/channel.h>
#include <grpcpp/security/credentials.h>

#include "shapecache/v1/shape_cache.grpc.pb.h"
#include "tests/support/cases.h"
#include "tests/support/harness.h"

namespace shapecache::test {

using Stub = v1::ShapeCache::Stub;

struct RpcError : std::runtime_error {
  explicit RpcError(const grpc::Status& status)
      : std::runtime_error(status.error_message()), code(status.error_code()) {}

  grpc::StatusCode code;
};

// A call that fails throws RpcError.
class Rpc {
 public:
  // Each has a connection of its own.
  explicit Rpc(const TestDaemon& daemon);
  explicit Rpc(int port, const std::shared_ptr<grpc::ChannelCredentials>& credentials =
                             grpc::InsecureChannelCredentials());
  // Needs root. Throws Error if `user` may not connect.
  Rpc(const std::string& runtime_dir, const User& user);

  template <typename Request, typename Response>
  Response Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
                const Request& request = {}) const {
    Response response;
    Check((*stub_.*method)(NewContext().get(), request, &response));
    return response;
  }

  v1::GetOrCreateResponse Get(RawWords shape) const;
  v1::GetOrCreateTadResponse GetTad(RawWords shape, Int64s dims) const;
  // Interns NumberedShape(first) and the `count - 1` after it.
  void GetNumbered(int64_t first, int64_t count) const;
  [[nodiscard]] Integers Stream(const v1::StreamOffsetsRequest& request) const;
  [[nodiscard]] std::vector<v1::Entry> ListAll(v1::ListRequest request = {}) const;
  v1::StatsResponse Stats() const { return Call(&Stub::Stats); }

  [[nodiscard]] Stub& stub() const { return *stub_; }
  static std::unique_ptr<grpc::ClientContext> NewContext();

 private:
  static void Check(const grpc::Status& status);

  std::unique_ptr<Stub> stub_;
};

// The status with which `call` fails, or OK.
grpc::Status StatusOf(const std::function<void()>& call);

void Assign(google::protobuf::RepeatedField<int64_t>* field, Int64s values);

template <typename Request>
Request RequestFor(RawWords shape) {
  Request request;
  Assign(request.mutable_shape()->mutable_words(), shape.words());
  return request;
}

template <typename Request>
Request RequestFor(RawWords shape, Int64s dims) {
  auto request = RequestFor<Request>(shape);
  Assign(request.mutable_axes()->mutable_dims(), dims);
  return request;
}

inline Shape Floats(Int64s extents) { return Shape::Dense(DType::kFloat32, extents); }

}  // namespace shapecache::test
