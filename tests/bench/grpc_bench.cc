// GetOrCreate over gRPC, beside an RPC that does nothing.
#include <string>

#include <grpcpp/create_channel.h>

#include "shapecache/v1/shape_cache.grpc.pb.h"
#include "tests/bench/workloads.h"
#include "tests/support/test_daemon.h"

namespace shapecache::bench {
namespace {

// The two calls take turns, so that both meet the same placement of threads on cores, which
// otherwise changes from run to run by more than the difference between them.
void Grpc(benchmark::State& state) {
  const test::TestDaemon daemon;
  const auto channel = grpc::CreateChannel("unix:" + daemon.runtime_dir() + "/grpc.sock",
                                           grpc::InsecureChannelCredentials());
  const auto stub = v1::ShapeCache::NewStub(channel);
  const text::Trace& trace = TraceShapes();
  const Client client = daemon.Connect();
  for (const text::Request& key : trace.keys) client.GetOrCreate(key.shape());

  Latencies gets;
  Latencies empties;
  size_t position = 0;
  bool ok = true;
  for (auto _ : state) {
    const std::vector<int64_t>& words = trace.keys[trace.order[position++]].words;
    gets.Time([&] {
      grpc::ClientContext context;
      v1::GetOrCreateRequest request;
      v1::GetOrCreateResponse response;
      request.mutable_shape()->mutable_words()->Assign(words.begin(), words.end());
      ok &= stub->GetOrCreate(&context, request, &response).ok();
    });
    // No method of the service is empty, but a batch of nothing is.
    empties.Time([&] {
      grpc::ClientContext context;
      v1::GetOrCreateBatchResponse response;
      ok &= stub->GetOrCreateBatch(&context, {}, &response).ok();
    });
  }
  if (!ok) return state.SkipWithError("a call failed");
  gets.Report(state, "get_");
  empties.Report(state, "empty_");
}
BENCHMARK(Grpc)->Name("grpc/shapecache")->Iterations(3000)->UseRealTime();

}  // namespace
}  // namespace shapecache::bench
