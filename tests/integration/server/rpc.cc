#include "tests/integration/server/rpc.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <future>

#include <grpcpp/create_channel.h>
#include <grpcpp/create_channel_posix.h>

namespace shapecache::test {
namespace {

std::unique_ptr<Stub> NewStub(const std::string& target,
                              const std::shared_ptr<grpc::ChannelCredentials>& credentials) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return v1::ShapeCache::NewStub(grpc::CreateCustomChannel(target, credentials, arguments));
}

// To the kernel ids belong to a thread; it is libc's wrappers that change them for all.
internal::UniqueFd ConnectAs(const User& user, const std::string& path) {
  const auto connect = [&] {
    if (syscall(SYS_setgroups, 1, &user.extra_group) != 0 ||
        syscall(SYS_setresgid, user.uid, user.uid, user.uid) != 0 ||
        syscall(SYS_setresuid, user.uid, user.uid, user.uid) != 0) {
      throw std::runtime_error("cannot become another user");
    }
    return ConnectUnix(path);
  };
  return std::async(std::launch::async, connect).get();
}

}  // namespace

Rpc::Rpc(const TestDaemon& daemon)
    : stub_(NewStub("unix:" + daemon.runtime_dir() + "/grpc.sock",
                    grpc::InsecureChannelCredentials())) {}

Rpc::Rpc(int port, const std::shared_ptr<grpc::ChannelCredentials>& credentials)
    : stub_(NewStub("ipv4:127.0.0.1:" + std::to_string(port), credentials)) {}

Rpc::Rpc(const std::string& runtime_dir, const User& user) {
  internal::UniqueFd socket = ConnectAs(user, runtime_dir + "/grpc.sock");
  fcntl(socket.get(), F_SETFL, O_NONBLOCK);
  stub_ = v1::ShapeCache::NewStub(grpc::CreateInsecureChannelFromFd("daemon", socket.Release()));
}

v1::GetOrCreateResponse Rpc::Get(RawWords shape) const {
  return Call(&Stub::GetOrCreate, RequestFor<v1::GetOrCreateRequest>(shape));
}

v1::GetOrCreateTadResponse Rpc::GetTad(RawWords shape, Int64s dims) const {
  return Call(&Stub::GetOrCreateTad, RequestFor<v1::GetOrCreateTadRequest>(shape, dims));
}

void Rpc::GetNumbered(int64_t first, int64_t count) const {
  v1::GetOrCreateBatchRequest batch;
  for (int64_t i = 0; i < count; ++i) {
    *batch.add_requests() = RequestFor<v1::GetOrCreateRequest>(NumberedShape(first + i));
    if (batch.requests_size() == 1024 || i == count - 1) {
      Call(&Stub::GetOrCreateBatch, batch);
      batch.Clear();
    }
  }
}

Integers Rpc::Stream(const v1::StreamOffsetsRequest& request) const {
  const auto context = NewContext();
  const auto reader = stub_->StreamOffsets(context.get(), request);
  Integers offsets;
  for (v1::StreamOffsetsResponse message; reader->Read(&message);) {
    if (message.start() != std::ssize(offsets)) throw std::runtime_error("a gap in the stream");
    const int64_t* first = message.offsets().data();
    offsets.insert(offsets.end(), first, first + message.offsets_size());
  }
  Check(reader->Finish());
  return offsets;
}

std::vector<v1::Entry> Rpc::ListAll(v1::ListRequest request) const {
  std::vector<v1::Entry> entries;
  do {
    const v1::ListResponse page = Call(&Stub::List, request);
    entries.insert(entries.end(), page.entries().begin(), page.entries().end());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return entries;
}

std::unique_ptr<grpc::ClientContext> Rpc::NewContext() {
  auto context = std::make_unique<grpc::ClientContext>();
  context->set_deadline(std::chrono::system_clock::now() + std::chrono::minutes(2));
  return context;
}

void Rpc::Check(const grpc::Status& status) {
  if (!status.ok()) throw RpcError(status);
}

grpc::Status StatusOf(const std::function<void()>& call) {
  try {
    call();
    return grpc::Status::OK;
  } catch (const RpcError& error) {
    return {error.code, error.what()};
  }
}

void Assign(google::protobuf::RepeatedField<int64_t>* field, Int64s values) {
  field->Assign(values.begin(), values.end());
}

}  // namespace shapecache::test
