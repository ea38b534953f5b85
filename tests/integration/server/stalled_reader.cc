#include "tests/integration/server/stalled_reader.h"

#include <sys/ioctl.h>

#include <gtest/gtest.h>

#include "tests/integration/server/rpc.h"

namespace shapecache::test {
namespace {

enum FrameType { kData = 0, kHeaders = 1, kSettings = 4, kWindowUpdate = 8 };
constexpr int kEndStream = 1;
constexpr int kEndHeaders = 4;
constexpr int kInitialWindowSetting = 4;
constexpr size_t kWindow = 0x7000'0000;
constexpr size_t kMaxFrameBytes = 16384;

std::string BigEndian(size_t value, int width) {
  std::string bytes;
  for (int i = width - 1; i >= 0; --i) bytes += static_cast<char>(value >> (8 * i));
  return bytes;
}

std::string Frame(FrameType type, int flags, int stream, const std::string& payload) {
  return BigEndian(payload.size(), 3) + BigEndian(type, 1) + BigEndian(flags, 1) +
         BigEndian(stream, 4) + payload;
}

std::string Header(const std::string& name, const std::string& value) {
  return '\0' + BigEndian(name.size(), 1) + name + BigEndian(value.size(), 1) + value;
}

}  // namespace

StalledReader::StalledReader(const TestDaemon& daemon)
    : StalledReader(daemon, "StreamOffsets",
                    RequestFor<v1::StreamOffsetsRequest>(Floats({8'000'000, 300}), {1})) {
  EXPECT_TRUE(Eventually([&] {
    int unread = 0;
    return ioctl(socket_.get(), FIONREAD, &unread) == 0 && unread > 65536;
  }));
}

StalledReader::StalledReader(const TestDaemon& daemon, const std::string& method,
                             const google::protobuf::Message& request)
    : socket_(ConnectUnix(daemon.runtime_dir() + "/grpc.sock")) {
  Send(socket_,
       "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" +
           Frame(kSettings, 0, 0, BigEndian(kInitialWindowSetting, 2) + BigEndian(kWindow, 4)) +
           Frame(kWindowUpdate, 0, 0, BigEndian(kWindow, 4)) +
           Frame(kHeaders, kEndHeaders, 1,
                 Header(":method", "POST") + Header(":scheme", "http") +
                     Header(":path", "/shapecache.v1.ShapeCache/" + method) +
                     Header(":authority", "daemon") + Header("te", "trailers") +
                     Header("content-type", "application/grpc")));
  const std::string data =
      '\0' + BigEndian(request.ByteSizeLong(), 4) + request.SerializeAsString();
  for (size_t sent = 0; sent < data.size(); sent += kMaxFrameBytes) {
    const bool last = sent + kMaxFrameBytes >= data.size();
    Send(socket_, Frame(kData, last ? kEndStream : 0, 1, data.substr(sent, kMaxFrameBytes)));
  }
}

}  // namespace shapecache::test
