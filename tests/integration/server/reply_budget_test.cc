// Large gRPC replies stay inside the daemon's memory bound, however many are asked for at once and
// however slowly they are read.
#include <list>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/integration/server/rpc.h"
#include "tests/integration/server/stalled_reader.h"

namespace shapecache::test {
namespace {

using ::testing::HasSubstr;

constexpr int kCallCap = 256;
constexpr int64_t kOffsets = 262'144;  // 2 MiB, the most that a reply carries.

v1::GetOrCreateTadRequest TableRequest(int64_t offsets) {
  auto request = RequestFor<v1::GetOrCreateTadRequest>(Floats({offsets, 3}), {1});
  request.set_include_offsets(true);
  return request;
}

// A negative stride takes ten bytes in a reply, so a page of these shapes has over 300 KiB.
v1::GetOrCreateBatchRequest PageOfLongShapes() {
  v1::GetOrCreateBatchRequest shapes;
  for (int64_t i = 1; i <= 1000; ++i) {
    *shapes.add_requests() = RequestFor<v1::GetOrCreateRequest>(
        Shape::Strided(DType::kInt8, Integers(32, 1), Integers(32, -i)));
  }
  return shapes;
}

template <typename Response>
struct AsyncCall {
  // Has the call's queue return `this` once the reply has come.
  void Await(std::unique_ptr<grpc::ClientAsyncResponseReader<Response>> started) {
    reader = std::move(started);
    reader->Finish(&response, &status, this);
  }

  std::unique_ptr<grpc::ClientContext> context = Rpc::NewContext();
  std::unique_ptr<grpc::ClientAsyncResponseReader<Response>> reader;
  Response response;
  grpc::Status status;
};

template <typename Response>
AsyncCall<Response>& NextFinished(grpc::CompletionQueue& queue) {
  void* tag = nullptr;
  bool ok = false;
  queue.Next(&tag, &ok);
  return *static_cast<AsyncCall<Response>*>(tag);
}

class ReplyBudget : public testing::Test {
 protected:
  // The manual's bound: the limit, a tenth more, and 48 MiB. The pages of programs and libraries
  // do not count, since the kernel can take them back.
  void ExpectPeakMemoryWithinTheBound() {
#if !defined(__SANITIZE_ADDRESS__) && \
    !defined(__SANITIZE_THREAD__)  // They add memory of their own.
    const std::string status =
        ReadFile("/proc/" + std::to_string(daemon.process().pid()) + "/status");
    const auto field = [&](const std::string& name) {
      return std::stoull(status.substr(status.find(name) + name.size())) * 1_KiB;
    };
    EXPECT_LT(field("VmHWM:") - field("RssFile:"), kLimit + kLimit / 10 + 48_MiB);
#endif
  }

  void ExpectStatsAndHealthToAnswer() const {
    for (const char* command : {"stats", "health"}) {
      const Finished cli = RunProgram({ProgramPath("shapecache"), command, "--timeout=60",
                                       "--runtime-dir", daemon.runtime_dir()});
      EXPECT_EQ(cli.status, 0) << cli.err;
    }
  }

  void Stall(int count, const std::string& method, const google::protobuf::Message& request) {
    for (int i = 0; i < count; ++i) stalled.emplace_back(daemon, method, request);
  }

  static constexpr uint64_t kLimit = 8_MiB;
  TestDaemon daemon{{.memory_limit = kLimit, .flags = {"--max-grpc-connections=300"}}};
  Rpc rpc{daemon};
  std::list<StalledReader> stalled;
};

TEST_F(ReplyBudget, ABurstOfLargeRepliesIsServedInFull) {
  std::list<Rpc> connections;
  grpc::CompletionQueue queue;
  std::vector<AsyncCall<v1::GetOrCreateTadResponse>> calls(kCallCap);
  for (int i = 0; i < kCallCap; ++i) {
    if (i % 32 == 0) connections.emplace_back(daemon).Stats();
    calls[i].Await(connections.back().stub().AsyncGetOrCreateTad(calls[i].context.get(),
                                                                 TableRequest(kOffsets), &queue));
  }

  ExpectStatsAndHealthToAnswer();

  int created = 0;
  for (int i = 0; i < kCallCap; ++i) {
    auto& call = NextFinished<v1::GetOrCreateTadResponse>(queue);
    const v1::GetOrCreateTadResponse response = std::move(call.response);
    EXPECT_TRUE(call.status.ok()) << call.status.error_message();
    EXPECT_EQ(response.offsets_size(), kOffsets);
    created += static_cast<int>(response.created());
  }
  EXPECT_EQ(created, 1);
  ExpectPeakMemoryWithinTheBound();
}

TEST_F(ReplyBudget, StalledReadersStopOnlyLargeRepliesAndOnlyUntilTheyLeave) {
  const auto get_table = [&] { rpc.Call(&Stub::GetOrCreateTad, TableRequest(kOffsets)); };
  Stall(100, "GetOrCreateTad", TableRequest(kOffsets));
  ExpectStatsAndHealthToAnswer();

  const grpc::Status status = StatusOf(get_table);

  EXPECT_EQ(status.error_code(), grpc::RESOURCE_EXHAUSTED);
  EXPECT_THAT(status.error_message(), HasSubstr("clients have not read"));
  EXPECT_EQ(rpc.Call(&Stub::GetOrCreateTad, TableRequest(1000)).offsets_size(), 1000);
  EXPECT_FALSE(rpc.ListAll().empty());
  EXPECT_EQ(rpc.Stream(RequestFor<v1::StreamOffsetsRequest>(Floats({kOffsets, 3}), {1})).size(),
            kOffsets);
  ExpectPeakMemoryWithinTheBound();
  stalled.clear();
  EXPECT_TRUE(Eventually([&] { return StatusOf(get_table).ok(); }));
}

TEST_F(ReplyBudget, RepliesWithOffsetsLeaveBatchesAndListsTheirOwnRoom) {
  for (const int64_t offsets : {kOffsets, kOffsets / 4, kOffsets / 8}) {
    Stall(20, "GetOrCreateTad", TableRequest(offsets));
    ASSERT_TRUE(Eventually([&] {
      if (!StatusOf([&] { rpc.Call(&Stub::GetOrCreateTad, TableRequest(offsets)); }).ok()) {
        return true;
      }
      // This call may have had the last room while the stalled readers were refused.
      Stall(1, "GetOrCreateTad", TableRequest(offsets));
      return false;
    }));
  }

  EXPECT_EQ(rpc.Call(&Stub::GetOrCreateBatch, PageOfLongShapes()).results_size(), 1000);
  EXPECT_GE(rpc.ListAll().size(), 1000);
}

TEST_F(ReplyBudget, CoversBatchesAndPagesAndDoesNotHoldUpAStop) {
  v1::GetOrCreateTadBatchRequest packs;
  *packs.add_requests() = TableRequest(kOffsets);
  rpc.Call(&Stub::GetOrCreateBatch, PageOfLongShapes());

  Stall(200, "List", v1::ListRequest());
  Stall(50, "GetOrCreateTadBatch", packs);
  ExpectStatsAndHealthToAnswer();

  ExpectPeakMemoryWithinTheBound();
  EXPECT_EQ(daemon.Stop(), 0) << daemon.log();
}

TEST_F(ReplyBudget, LeavesRoomForStalledStreams) {
  Stall(8, "GetOrCreateTad", TableRequest(kOffsets));
  Stall(kCallCap - 8, "StreamOffsets",
        RequestFor<v1::StreamOffsetsRequest>(Floats({kOffsets, 3}), {1}));
  ExpectStatsAndHealthToAnswer();

  ExpectPeakMemoryWithinTheBound();
}

TEST_F(ReplyBudget, WaitingRequestsAreBoundedToo) {
  v1::GetOrCreateTadBatchRequest batch;  // Under the limit of 1 MiB for a request.
  batch.add_requests()->mutable_shape()->set_dtype(std::string(1'000'000, 'x'));
  *batch.add_requests() = TableRequest(1);
  Stall(8, "GetOrCreateTad", TableRequest(kOffsets));
  ExpectStatsAndHealthToAnswer();

  grpc::CompletionQueue queue;
  std::vector<AsyncCall<v1::GetOrCreateTadBatchResponse>> calls(60);
  for (auto& call : calls) {
    call.Await(rpc.stub().AsyncGetOrCreateTadBatch(call.context.get(), batch, &queue));
    rpc.Stats();  // The requests go one after the other, so that gRPC's own buffers play no part.
  }
  stalled.clear();

  for (size_t i = 0; i < calls.size(); ++i) {
    EXPECT_THAT(NextFinished<v1::GetOrCreateTadBatchResponse>(queue).status.error_code(),
                testing::AnyOf(grpc::OK, grpc::RESOURCE_EXHAUSTED));
  }
  ExpectPeakMemoryWithinTheBound();
}

}  // namespace
}  // namespace shapecache::test
