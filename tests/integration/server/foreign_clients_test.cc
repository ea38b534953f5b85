// Clients that share no code with the daemon call every RPC.
#include <cctype>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "shapecache/v1/shape_cache.pb.h"
#include "tests/support/harness.h"

namespace shapecache::test {
namespace {

using ::testing::HasSubstr;

struct Exchange {
  std::string method;
  std::string request;
  std::string part_of_reply;
};

using Caller = std::function<Finished(const std::string& method, const std::string& request)>;

// In an order in which each finds what it expects.
std::vector<Exchange> Conversation() {
  const std::string shape = R"("shape":{"dtype":"float32","extents":[2,3]})";
  const std::string pack = shape + R"(,"axes":{"dims":[-1]})";
  return {
      {"GetOrCreate", "{" + shape + "}", R"("words":["2","2","3","3","1","8192","1","99"])"},
      {"GetOrCreateTad", "{" + pack + R"(,"include_offsets":true})", R"("offsets":["0","3"])"},
      {"GetOrCreateBatch", R"({"requests":[{)" + shape + "},{}]}", R"({"error":{"code":3,)"},
      {"GetOrCreateTadBatch", R"({"requests":[{)" + pack + "}]}", R"("outerStrides":["3"])"},
      {"StreamOffsets", "{" + pack + "}", R"({"offsets":["0","3"]})"},
      {"Reshape", "{" + shape + R"(,"extents":[-1],"order":"ORDER_F"})", R"("needsCopy":true)"},
      {"Exists", "{" + pack + "}", R"("exists":true)"},
      {"Stats", "{}", R"("tads":{"entries":"1","bytes":"16")"},
      {"List", R"({"filter":{"cache":"CACHE_TADS"}})", R"("tadWords":["1","3","1","8192")"},
      {"ListClients", "{}", R"("name":"bystander")"},
      {"Clear", "{}", R"("tads":{"dropped":"1"})"},
      {"Resize", R"({"limit_bytes":1048576})", R"("after":{"limitBytes":"1048576")"},
  };
}

// Tools differ in their white space, and in writing a field as tad_words or tadWords.
std::string Plain(const std::string& json) {
  std::string plain;
  for (const char c : json) {
    if (c != '_' && std::isspace(c) == 0) plain += static_cast<char>(std::tolower(c));
  }
  return plain;
}

void ExpectReply(const Finished& reply, const std::string& part) {
  EXPECT_EQ(reply.status, 0) << reply.err;
  EXPECT_THAT(Plain(reply.out), HasSubstr(Plain(part)));
}

void ExpectEveryRpcToWork(const TestDaemon& daemon, const Caller& call) {
  const Client bystander = daemon.Connect({.name = "bystander", .strict = true});
  const std::vector<Exchange> conversation = Conversation();
  ASSERT_EQ(conversation.size(), v1::Shape::descriptor()->file()->service(0)->method_count());
  for (const auto& [method, request, part_of_reply] : conversation) {
    SCOPED_TRACE(method);
    ExpectReply(call(method, request), part_of_reply);
  }
}

std::string TargetOf(const TestDaemon& daemon) {
  return "unix://" + daemon.runtime_dir() + "/grpc.sock";
}

// A Python that has grpcio, and a protobuf that is new enough for the code in `generated`.
std::optional<std::string> PythonThatCanImport(const std::string& generated) {
  for (const char* python : {"python3", "/usr/bin/python3"}) {
    const Strings command = {python, "-c", "import shape_cache_pb2_grpc"};
    if (RunProgram(command, {"PYTHONPATH=" + generated}).status == 0) return python;
  }
  return std::nullopt;
}

TEST(ForeignClients, GrpcurlCallsEveryRpcAndHealthByReflection) {
  if (!Installed("grpcurl")) GTEST_SKIP() << "grpcurl is not on PATH";
  const TestDaemon daemon;
  const auto grpcurl = [&](const std::string& method, const std::string& request) {
    return RunProgram({"grpcurl", "-plaintext", "-d", request, TargetOf(daemon), method});
  };

  ExpectEveryRpcToWork(daemon, [&](const std::string& method, const std::string& request) {
    return grpcurl("shapecache.v1.ShapeCache/" + method, request);
  });
  for (const char* request : {"{}", R"({"service":"shapecache.v1.ShapeCache"})"}) {
    ExpectReply(grpcurl("grpc.health.v1.Health/Check", request), R"("status":"SERVING")");
  }
}

TEST(ForeignClients, PythonCallsEveryRpcThroughGeneratedCode) {
  const std::string source = SHAPECACHE_SOURCE_DIR;
  const TempDir generated;
  const Finished protoc = RunProgram(
      {"sh", "-c", R"("$0" --plugin=protoc-gen-grpc=$(command -v grpc_python_plugin) "$@")", PROTOC,
       "--proto_path=" + source + "/proto/shapecache/v1", "--python_out=" + generated.path(),
       "--grpc_out=" + generated.path(), "shape_cache.proto"});
  ASSERT_EQ(protoc.status, 0) << protoc.err;
  const std::optional<std::string> python = PythonThatCanImport(generated.path());
  if (!python) GTEST_SKIP() << "no python3 has grpcio, and a protobuf as new as protoc";
  const TestDaemon daemon;

  ExpectEveryRpcToWork(daemon, [&](const std::string& method, const std::string& request) {
    return RunProgram({*python, source + "/tests/integration/server/call_rpc.py", TargetOf(daemon),
                       method, request},
                      {"PYTHONPATH=" + generated.path()});
  });
}

}  // namespace
}  // namespace shapecache::test
