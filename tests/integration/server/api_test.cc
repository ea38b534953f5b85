// What each RPC answers.
#include <atomic>
#include <random>
#include <set>
#include <thread>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/integration/server/rpc.h"
#include "tests/support/naive_tad.h"

namespace shapecache::test {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

class Api : public testing::Test {
 protected:
  TestDaemon daemon;
  Rpc rpc{daemon};
};

Integers ToIntegers(const auto& values) { return {values.begin(), values.end()}; }

void ExpectInvalid(const std::function<void()>& call, const std::string& cause) {
  const grpc::Status status = StatusOf(call);
  EXPECT_EQ(status.error_code(), grpc::INVALID_ARGUMENT) << cause;
  EXPECT_THAT(status.error_message(), HasSubstr(cause));
}

template <typename Request>
Request RequestOf(const Case& test) {
  Request request;
  v1::Shape& shape = *request.mutable_shape();
  if (test.words) {
    Assign(shape.mutable_words(), *test.words);
  } else {
    shape.set_dtype(std::string(DTypeName(test.dtype)));
    Assign(shape.mutable_extents(), test.extents);
    Assign(shape.mutable_strides(), test.strides.value_or(Integers()));
    if (test.order) shape.set_order(static_cast<v1::Order>(*test.order));
  }
  if constexpr (requires { request.axes(); }) {
    Assign(request.mutable_axes()->mutable_dims(), test.dims);
    request.mutable_axes()->set_keep_dims(test.keep_dims);
  }
  return request;
}

Answer AskForPack(const Rpc& rpc, const Case& test) {
  auto request = RequestOf<v1::GetOrCreateTadRequest>(test);
  request.set_include_offsets(true);
  const auto response = rpc.Call(&Stub::GetOrCreateTad, request);
  Answer answer{.words = ToIntegers(response.pack().tad_words()),
                .count = response.pack().count(),
                .offsets = rpc.Stream(RequestOf<v1::StreamOffsetsRequest>(test))};
  if (answer.count <= 262144) {
    EXPECT_EQ(ToIntegers(response.offsets()), answer.offsets) << test.name;
  }
  return answer;
}

Answer Ask(const Rpc& rpc, const Case& test) try {
  if (test.op == Case::Op::kTad) return AskForPack(rpc, test);
  if (test.op == Case::Op::kShape) {
    const auto response = rpc.Call(&Stub::GetOrCreate, RequestOf<v1::GetOrCreateRequest>(test));
    return {.words = ToIntegers(response.shape().words())};
  }
  auto request = RequestOf<v1::ReshapeRequest>(test);
  Assign(request.mutable_extents(), test.new_extents);
  if (test.new_order) request.set_order(static_cast<v1::Order>(*test.new_order));
  const auto response = rpc.Call(&Stub::Reshape, request);
  return {.words = ToIntegers(response.shape().words()), .needs_copy = response.needs_copy()};
} catch (const RpcError& error) {
  if (error.code != grpc::INVALID_ARGUMENT) throw;
  return {.refusal = error.what()};
}

void ExpectAllPass(const Rpc& rpc, std::vector<Case> cases) {
  // Padding is a builder of the C++ API, which gRPC does not offer.
  std::erase_if(cases, [](const Case& test) { return test.op == Case::Op::kPadded; });
  ASSERT_FALSE(cases.empty());
  for (const Case& test : cases) EXPECT_EQ(Mismatch(test, Ask(rpc, test)), "");
}

TEST_F(Api, PassesTheEdgeCases) { ExpectAllPass(rpc, EdgeCases()); }

TEST_F(Api, PassesLibnd4jsOwnTests) {
  const std::optional<std::vector<Case>> cases = Libnd4jCases();
  if (!cases) GTEST_SKIP() << "libnd4j-tests.jsonl is absent: see tests/data/README.md";
  ExpectAllPass(rpc, *cases);
}

TEST_F(Api, ReshapesAsPyTorchDoes) { ExpectAllPass(rpc, TorchReshapeCases()); }

TEST_F(Api, ReshapeCountsInCOrderUnlessOneIsStated) {
  v1::ReshapeRequest request;
  request.add_extents(-1);
  v1::Shape& transposed = *request.mutable_shape();
  transposed.set_dtype("float32");
  for (const int64_t extent : {3, 2}) transposed.add_extents(extent);
  for (const int64_t stride : {1, 3}) transposed.add_strides(stride);
  EXPECT_TRUE(rpc.Call(&Stub::Reshape, request).needs_copy());

  transposed.set_order(v1::ORDER_F);
  EXPECT_FALSE(rpc.Call(&Stub::Reshape, request).needs_copy());

  transposed.Clear();
  for (const int64_t word : {2, 3, 2, 1, 3, 8192, 1, 102}) transposed.add_words(word);
  EXPECT_FALSE(rpc.Call(&Stub::Reshape, request).needs_copy());
}

TEST_F(Api, WordsFieldsAndWorkersMeetAtOneEntry) {
  v1::GetOrCreateRequest fields;
  fields.mutable_shape()->set_dtype("torch.float32");
  Assign(fields.mutable_shape()->mutable_extents(), {2, 3});

  const auto first = rpc.Call(&Stub::GetOrCreate, fields);
  const auto second = rpc.Get(Floats({2, 3}));
  const ShapeRef held = daemon.Connect().GetOrCreate(Floats({2, 3}));

  EXPECT_TRUE(first.created());
  EXPECT_FALSE(second.created());
  EXPECT_THAT(first.shape().words(), ElementsAre(2, 2, 3, 3, 1, 8192, 1, 99));
  EXPECT_EQ(first.shape().id(), held.id().ToString());
  EXPECT_EQ(rpc.Stats().shapes().entries(), 1);
}

TEST_F(Api, MalformedRequestsAreRefusedWithTheirCause) {
  v1::GetOrCreateRequest request;
  const auto get = [&] { rpc.Call(&Stub::GetOrCreate, request); };
  ExpectInvalid(get, "neither words nor a dtype");
  request.mutable_shape()->set_dtype(std::string(100'000, '\n'));
  ExpectInvalid(get, "dtype");
  request.mutable_shape()->set_dtype("float32");
  request.mutable_shape()->set_order(static_cast<v1::Order>(7));
  ExpectInvalid(get, "order");
  request.mutable_shape()->add_words(0);
  ExpectInvalid(get, "both words and other fields");

  v1::ListRequest list;
  list.set_page_token("12x");
  ExpectInvalid([&] { rpc.Call(&Stub::List, list); }, "page_token");
  v1::ClearRequest clear;
  clear.set_cache(static_cast<v1::Cache>(9));
  ExpectInvalid([&] { rpc.Call(&Stub::Clear, clear); }, "cache number 9");
  const auto stream = RequestFor<v1::StreamOffsetsRequest>(Floats({2, 5}), {3});
  ExpectInvalid([&] { static_cast<void>(rpc.Stream(stream)); }, "axis 3");
  EXPECT_EQ(rpc.Stats().shapes().entries(), 0);
}

TEST_F(Api, TableClosedFormAndStreamAllEqualANaiveCalculation) {
  std::mt19937_64 random(7);
  for (int i = 0; i < 300; ++i) {
    const Shape shape = RandomShape(random);
    const Integers dims = RandomDims(shape.rank(), random);
    const NaivePack expected = NaiveTad(shape, dims);
    auto request = RequestFor<v1::GetOrCreateTadRequest>(shape, dims);
    request.set_include_offsets(true);
    SCOPED_TRACE(shape.ToString());

    const auto response = rpc.Call(&Stub::GetOrCreateTad, request);

    const v1::TadPack& pack = response.pack();
    EXPECT_EQ(ToIntegers(pack.words()), ToIntegers(shape.words()));
    EXPECT_EQ(ToIntegers(pack.axes().dims()), expected.dims);
    EXPECT_EQ(ToIntegers(pack.tad_words()), expected.words);
    EXPECT_EQ(ToIntegers(response.offsets()), expected.offsets);
    EXPECT_EQ(
        NaiveOffsets(ToIntegers(pack.outer_extents()), ToIntegers(pack.outer_strides()), Order::kC),
        expected.offsets);
    EXPECT_EQ(rpc.Stream(RequestFor<v1::StreamOffsetsRequest>(shape, dims)), expected.offsets);
  }
}

TEST_F(Api, A61MiBTableReachesADefaultClient) {
  const Integers offsets =
      rpc.Stream(RequestFor<v1::StreamOffsetsRequest>(Floats({8'000'000, 300}), {1}));

  ASSERT_EQ(offsets.size(), 8'000'000);
  int64_t row = 0;
  EXPECT_TRUE(std::ranges::all_of(offsets, [&](int64_t offset) { return offset == 300 * row++; }));
  EXPECT_EQ(rpc.Stats().tads().bytes(), 64'000'000);
}

TEST_F(Api, StreamedChunksMayEndInsideAnyAxis) {
  const Shape shape = Shape::Strided(DType::kInt8, {13, 2, 37, 101}, {-9000, 1, 7, 1000});
  EXPECT_EQ(rpc.Stream(RequestFor<v1::StreamOffsetsRequest>(shape, {1})),
            NaiveTad(shape, {1}).offsets);
}

TEST(FullPool, ATableThatCannotFitIsExhaustedNotInvalid) {
  const TestDaemon daemon({.memory_limit = 4_MiB});
  const Rpc rpc(daemon);

  const grpc::Status status = StatusOf([&] { rpc.GetTad(Floats({1'000'000, 3}), {1}); });

  EXPECT_EQ(status.error_code(), grpc::RESOURCE_EXHAUSTED);
  EXPECT_TRUE(rpc.GetTad(Floats({1'000, 3}), {1}).created());
}

TEST_F(Api, ExistsTellsShapesFromPacksAndAddsNothing) {
  const Shape shape = Floats({2, 3, 4});
  const auto exists = [&](const v1::ExistsRequest& request) {
    return rpc.Call(&Stub::Exists, request).exists();
  };
  const auto pack = RequestFor<v1::ExistsRequest>(shape, {2, -2});
  EXPECT_FALSE(exists(pack));

  const std::string id = rpc.GetTad(shape, {1, 2}).pack().id();
  EXPECT_TRUE(exists(pack));
  EXPECT_EQ(rpc.Call(&Stub::Exists, pack).id(), id);
  EXPECT_FALSE(exists(RequestFor<v1::ExistsRequest>(shape)));

  rpc.Get(shape);
  EXPECT_TRUE(exists(RequestFor<v1::ExistsRequest>(shape)));
  EXPECT_FALSE(exists(RequestFor<v1::ExistsRequest>(shape, {})));
}

TEST_F(Api, ABadItemDoesNotFailItsBatch) {
  v1::GetOrCreateBatchRequest batch;
  *batch.add_requests() = RequestFor<v1::GetOrCreateRequest>(Floats({2}));
  batch.add_requests()->mutable_shape()->add_words(33);
  *batch.add_requests() = batch.requests(0);

  const auto results = rpc.Call(&Stub::GetOrCreateBatch, batch).results();

  ASSERT_THAT(results, SizeIs(3));
  EXPECT_TRUE(results[0].response().created());
  EXPECT_EQ(results[1].error().code(), grpc::INVALID_ARGUMENT);
  EXPECT_THAT(results[1].error().message(), HasSubstr("33"));
  EXPECT_EQ(results[2].response().shape().id(), results[0].response().shape().id());
  EXPECT_FALSE(results[2].response().created());
}

TEST_F(Api, TheLargestBatchFitsADefaultClientAndALargerOneIsRefused) {
  // Rank 32, with strides that take the most bytes on the wire, and 512 sub-tensors.
  Integers extents(32, 1);
  extents[0] = 512;
  const Shape shape = Shape::Strided(DType::kUint64, extents, Integers(32, -1));
  auto item = RequestFor<v1::GetOrCreateTadRequest>(shape, Integers(32, -1));
  item.mutable_axes()->set_keep_dims(true);
  item.set_include_offsets(true);
  v1::GetOrCreateTadBatchRequest batch;
  for (int i = 0; i < 1024; ++i) *batch.add_requests() = item;

  const auto results = rpc.Call(&Stub::GetOrCreateTadBatch, batch).results();

  ASSERT_THAT(results, SizeIs(1024));
  EXPECT_THAT(results[511].response().offsets(), SizeIs(512));
  EXPECT_THAT(results[512].response().offsets(), IsEmpty());
  EXPECT_EQ(results[512].response().pack().count(), 512);
  *batch.add_requests() = item;
  ExpectInvalid([&] { rpc.Call(&Stub::GetOrCreateTadBatch, batch); }, "at most 1024");
}

TEST(Batch, StopsWhenItsCallerHasGone) {
  const TestDaemon daemon(kWithMetrics);
  const Rpc rpc(daemon);
  v1::GetOrCreateTadBatchRequest batch;
  for (int i = 0; i < 1024; ++i) {
    *batch.add_requests() = RequestFor<v1::GetOrCreateTadRequest>(Floats({1 << 22, 2 + i}), {1});
  }
  const std::unique_ptr<grpc::ClientContext> context = Rpc::NewContext();
  const std::jthread caller([&] {
    v1::GetOrCreateTadBatchResponse response;
    EXPECT_EQ(rpc.stub().GetOrCreateTadBatch(context.get(), batch, &response).error_code(),
              grpc::CANCELLED);
  });
  ASSERT_TRUE(Eventually([&] { return rpc.Stats().tads().misses() > 0; }));

  context->TryCancel();

  ASSERT_TRUE(Eventually([&] { return ScrapeText(daemon).find("TadBatch") != std::string::npos; }));
  EXPECT_LT(rpc.Stats().tads().misses(), 1024);
}

TEST_F(Api, ListFiltersByEveryField) {
  rpc.Get(Shape::Dense(DType::kInt8, {2, 3, 4}, Order::kF));
  const Client worker = daemon.Connect();
  const ShapeRef held = worker.GetOrCreate(Floats({5, 6}));
  rpc.GetTad(Floats({100, 7}), {1});  // Also interns the shape [7].
  const auto sizes = [&](const std::function<void(v1::ListFilter&)>& set) {
    v1::ListRequest request;
    set(*request.mutable_filter());
    std::multiset<uint64_t> bytes;
    for (const v1::Entry& entry : rpc.ListAll(request)) bytes.insert(entry.bytes());
    return bytes;
  };
  const uint64_t id = rpc.Call(&Stub::ListClients).clients(0).id();

  EXPECT_THAT(sizes([](auto&) {}), ElementsAre(48, 64, 80, 800));
  EXPECT_THAT(sizes([](auto& f) { f.set_cache(v1::CACHE_SHAPES); }), ElementsAre(48, 64, 80));
  EXPECT_THAT(sizes([](auto& f) { f.set_cache(v1::CACHE_TADS); }), ElementsAre(800));
  EXPECT_THAT(sizes([](auto& f) { f.set_rank(2); }), ElementsAre(64, 800));
  EXPECT_THAT(sizes([](auto& f) { f.set_rank(0); }), IsEmpty());
  EXPECT_THAT(sizes([](auto& f) { f.set_dtype("INT8"); }), ElementsAre(80));
  EXPECT_THAT(sizes([](auto& f) { f.set_order(v1::ORDER_F); }), ElementsAre(80));
  EXPECT_THAT(sizes([](auto& f) { f.set_min_bytes(80); }), ElementsAre(80, 800));
  EXPECT_THAT(sizes([&](auto& f) { f.set_held_by(id); }), ElementsAre(64));
  EXPECT_THAT(sizes([&](auto& f) { f.set_held_by(id + 1); }), IsEmpty());
}

TEST_F(Api, MissesAreServedDuringAListingWhichStillShowsEachOldEntryOnce) {
  constexpr int64_t kOld = 20'000;
  rpc.GetNumbered(0, kOld);
  std::map<std::string, int> seen;
  for (int64_t i = 0; i < kOld; ++i) seen[NumberedShape(i).id().ToString()] = 0;
  const Client worker = daemon.Connect();
  std::atomic<int64_t> misses = 0;
  const std::jthread missing([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      EXPECT_TRUE(worker.GetOrCreate(NumberedShape(kOld + misses)).is_shared());
      ++misses;
    }
  });

  v1::ListRequest request;
  request.set_page_size(700);
  do {
    const v1::ListResponse page = rpc.Call(&Stub::List, request);
    EXPECT_LE(page.entries_size(), 700);
    for (const v1::Entry& entry : page.entries()) ++seen[entry.shape().id()];
    request.set_page_token(page.next_page_token());
    ASSERT_TRUE(Eventually([&, before = misses.load()] { return misses > before; }));
  } while (!request.page_token().empty());

  EXPECT_THAT(seen, Each(testing::Pair(testing::_, 1)));
}

TEST_F(Api, ListClientsShowsWhoHoldsWhatAsPlainText) {
  const Client worker = daemon.Connect({.name = "w\x1b[2J\xff", .strict = true});
  const ShapeRef held = worker.GetOrCreate(Floats({5, 6}));
  worker.GetOrCreate(Floats({5, 6}));

  const auto clients = rpc.Call(&Stub::ListClients).clients();

  ASSERT_THAT(clients, SizeIs(1));
  EXPECT_EQ(clients[0].name(), "w\\x1b[2J\\xff");
  EXPECT_EQ(clients[0].pid(), getpid());
  EXPECT_EQ(clients[0].uid(), geteuid());
  EXPECT_EQ(clients[0].hits(), 1);
  EXPECT_EQ(clients[0].misses(), 1);
  EXPECT_EQ(clients[0].handles(), 1);
  EXPECT_GE(clients[0].held_bytes(), 64);
}

TEST_F(Api, ClearSaysWhatStayedAndKeepsThePeaks) {
  const ShapeRef held = daemon.Connect().GetOrCreate(Floats({5, 6}));
  rpc.Get(Floats({1}));
  rpc.GetTad(Floats({100, 7}), {1});
  v1::ClearRequest shapes_only;
  shapes_only.set_cache(v1::CACHE_SHAPES);

  const v1::ClearResponse first = rpc.Call(&Stub::Clear, shapes_only);
  const v1::ClearResponse second = rpc.Call(&Stub::Clear);

  EXPECT_EQ(first.shapes().dropped(), 1);
  EXPECT_EQ(first.shapes().kept(), 2);
  EXPECT_EQ(first.tads().dropped(), 0);
  EXPECT_EQ(second.tads().dropped(), 1);
  EXPECT_EQ(second.shapes().kept(), 1);
  EXPECT_EQ(rpc.Stats().shapes().entries(), 1);
  EXPECT_EQ(rpc.Stats().shapes().peak_entries(), 3);
}

TEST(ResizeRpc, EndsAListingAndFailsNoOtherCall) {
  const TestDaemon daemon({.memory_limit = 256_KiB});
  const Rpc rpc(daemon);
  rpc.GetNumbered(0, 10);
  v1::ListRequest list;
  list.set_page_size(3);
  list.set_page_token(rpc.Call(&Stub::List, list).next_page_token());
  std::jthread evicting([&](const std::stop_token& stop) {
    for (int64_t i = 0; !stop.stop_requested(); ++i) {
      ASSERT_TRUE(StatusOf([&] { rpc.GetTad(Floats({4000, 2 + i}), {1}); }).ok());
    }
  });

  v1::ResizeRequest resize;
  for (uint64_t limit = 256_KiB; limit < 356_KiB; limit += 1_KiB) {
    resize.set_limit_bytes(limit);
    ASSERT_EQ(rpc.Call(&Stub::Resize, resize).after().limit_bytes(), limit);
  }

  EXPECT_EQ(StatusOf([&] { rpc.Call(&Stub::List, list); }).error_code(), grpc::UNAVAILABLE);
  evicting = {};
  list.clear_page_token();
  EXPECT_EQ(rpc.ListAll(list).size(),
            rpc.Stats().shapes().entries() + rpc.Stats().tads().entries());
}

}  // namespace
}  // namespace shapecache::test
