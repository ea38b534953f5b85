#include "server/grpc/request_parser.h"

#include <cstdint>
#include <string>

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include "core/shape/refuse.h"
#include "shapecache/error.h"

namespace shapecache::server {
namespace {

constexpr int kMaxBatchItems = 1024;

// Each item of a batch is a field on the wire. Any other request has only a few.
int CountFields(std::string_view bytes) {
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()),
                                               static_cast<int>(bytes.size()));
  int count = 0;
  while (google::protobuf::internal::WireFormatLite::SkipField(&input, input.ReadTag())) ++count;
  return count;
}

}  // namespace

void ParseRequest(std::string_view bytes, google::protobuf::Message& request) {
  if (const int items = CountFields(bytes); items > kMaxBatchItems) {
    throw Error(ErrorCode::kInvalidArgument, "the request has " + std::to_string(items) +
                                                 " items: send at most " +
                                                 std::to_string(kMaxBatchItems));
  }
  if (!request.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    throw Error(ErrorCode::kInvalidArgument,
                internal::Concat("the request is not a valid ", request.GetTypeName()));
  }
}

}  // namespace shapecache::server
