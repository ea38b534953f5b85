#include "shapecache/client.h"

#include <utility>

#include "client/lib/handle_factory.h"
#include "client/lib/miss_forecast.h"
#include "client/lib/session.h"
#include "core/shape/batch.h"

namespace shapecache {
namespace {

using internal::HandleFactory;
using internal::Key;
using internal::RecordHandle;

template <typename Handle, typename Request, typename ToKey>
std::vector<Handle> GetOrCreateAll(internal::Session& session, std::span<const Request> requests,
                                   ToKey to_key, Handle (*to_handle)(RecordHandle) noexcept) {
  const std::vector<Key> keys = internal::ConvertBatch(requests, to_key);
  std::vector<RecordHandle> answers(keys.size());
  session.GetOrCreate(keys, answers);
  std::vector<Handle> handles;
  handles.reserve(answers.size());
  for (RecordHandle& answer : answers) handles.push_back(to_handle(std::move(answer)));
  return handles;
}

}  // namespace

Client Client::Connect(const ClientOptions& options) {
  return Client(internal::Session::Open(options, nullptr));
}

Client Client::ConnectInterruptibly(const ClientOptions& options, std::function<void()> check) {
  return Client(internal::Session::Open(options, std::move(check)));
}

Client::~Client() {
  if (session_ != nullptr) session_->Close();
}

std::vector<ShapeRef> Client::GetOrCreateBatch(std::span<const RawWords> shapes) const {
  return GetOrCreateAll<ShapeRef>(*session_, shapes, internal::ShapeKey, HandleFactory::Shape);
}

std::vector<TadRef> Client::GetOrCreateTadBatch(std::span<const TadRequest> requests) const {
  const auto to_key = [](const TadRequest& request) {
    return internal::TadKey(request.shape, request.dims, request.keep_dims);
  };
  return GetOrCreateAll<TadRef>(*session_, requests, to_key, HandleFactory::Tad);
}

ReshapedRef Client::Reshape(RawWords shape, Int64s extents, std::optional<Order> order) const {
  const Reshaped result = Shape(shape).Reshape(extents, order);
  return {GetOrCreate(result.shape), result.needs_copy};
}

bool Client::Exists(RawWords shape) const { return session_->Exists(internal::ShapeKey(shape)); }

bool Client::Exists(RawWords shape, Int64s dims, bool keep_dims) const {
  return session_->Exists(internal::TadKey(shape, dims, keep_dims));
}

Stats Client::Stats() const { return session_->PoolStats(); }

LocalStats Client::LocalStats() const { return session_->OwnStats(); }

void Client::PrintHandles(std::ostream& out) const { session_->PrintHandles(out); }

uint64_t internal::MissForecast::PoolBytes(const Client& client, RawWords shape) {
  return client.session_->PoolBytesIfMissing(ShapeKey(shape));
}

uint64_t internal::MissForecast::PoolBytes(const Client& client, RawWords shape, Int64s dims,
                                           bool keep_dims) {
  return client.session_->PoolBytesIfMissing(TadKey(shape, dims, keep_dims));
}

}  // namespace shapecache
