// How client and daemon agree on versions and features, and what the daemon takes from a parent.
#include "core/wire/handshake.h"

#include <sys/socket.h>

#include <array>
#include <optional>
#include <vector>

#include <gmock/gmock.h>

#include "core/arena/lease_file.h"
#include "core/os/descriptor_message.h"
#include "core/os/mapping.h"
#include "core/wire/messages.h"
#include "tests/support/raw_peer.h"
#include "tests/support/test_daemon.h"

namespace shapecache::test {
namespace {

using internal::FrameType;
using internal::FrameWriter;
using internal::UniqueFd;
using testing::HasSubstr;

auto IsIncompatible(const std::string& one_side, const std::string& other_side) {
  return AllOf(testing::Property(&Error::code, ErrorCode::kIncompatible),
               testing::Property(&Error::what, AllOf(HasSubstr(one_side), HasSubstr(other_side))));
}

class Handshake : public testing::Test {
 protected:
  internal::Frame ReplyTo(FrameWriter hello) {
    peer->Send(hello.Finish(0));
    return peer->Receive().value();
  }

  TestDaemon daemon;
  std::optional<RawPeer> peer{daemon.runtime_dir()};
};

TEST_F(Handshake, LaterClientGetsTheNewestVersionsAndTheFeaturesThatBothHave) {
  FrameWriter hello =
      internal::HelloFrame({.protocols = {2, 9}, .layouts = {1, 5}, .features = UINT64_MAX});
  hello.Put(12345);  // A field that this daemon does not know.

  const internal::Terms terms = internal::TakeWelcome(ReplyTo(std::move(hello))).terms;

  EXPECT_EQ(terms.protocol, 2);
  EXPECT_EQ(terms.layout, 1);
  EXPECT_EQ(terms.features, internal::kAllFeatures);
}

TEST_F(Handshake, FeatureThatTheClientLacksIsLeftOut) {
  EXPECT_EQ(internal::TakeWelcome(ReplyTo(internal::HelloFrame({.features = 0}))).terms.features,
            0);
}

TEST_F(Handshake, ClientWithNoProtocolInCommonIsToldBothVersions) {
  EXPECT_THAT(internal::TakeError(ReplyTo(FrameWriter(FrameType::kHello, 9)).payload),
              IsIncompatible("protocol version 9", "versions 1 to 2"));
}

TEST_F(Handshake, ClientWithNoLayoutInCommonIsToldBothVersions) {
  EXPECT_THAT(internal::TakeError(ReplyTo(internal::HelloFrame({.layouts = {3, 4}})).payload),
              IsIncompatible("layout versions 3 to 4", "has version 1"));
}

TEST(OtherDaemon, WithAnotherLayoutIsRefusedWithBothVersions) {
  const TempDir dir;
  RawPeer::Listener listener(dir.path());
  const Process daemon = Process::Fork([&] {
    RawPeer client = listener.Accept();
    client.Receive();
    client.Send(internal::WelcomeFrame({.terms = {.protocol = 2, .layout = 9}}).Finish(0));
    return 0;
  });

  EXPECT_THAT(
      [&] {
        Client::Connect(
            {.runtime_dir = dir.path(), .deadline = std::chrono::seconds(60), .strict = true});
      },
      testing::Throws<Error>(IsIncompatible("layout version 9", "reads version 1")));
}

// A parent that sends whatever it is told to over its fork socket.
class ForkMessage : public Handshake {
 protected:
  void SetUp() override {
    ASSERT_EQ(ReplyTo(internal::HelloFrame({})).header.type, FrameType::kHello);
  }

  // Returns whether the socket took it.
  bool Send(FrameType type, const std::vector<int>& descriptors) {
    FrameWriter frame(type, internal::kProtocolVersion);
    internal::DescriptorMessage message(frame.Finish(0), descriptors);
    return sendmsg(peer->descriptors().at(3).get(), message.header(), MSG_NOSIGNAL) > 0;
  }

  // The message brings `sockets.second`. Once the daemon has dropped that, it has dealt with it.
  void ExpectRefused(FrameType type, const std::vector<int>& descriptors) {
    ASSERT_TRUE(Send(type, descriptors));
    sockets.second = {};
    char byte = 0;
    ASSERT_TRUE(Eventually([&] { return recv(sockets.first.get(), &byte, 1, 0) == 0; }));

    EXPECT_FALSE(Send(FrameType::kFork, {lease.get(), sockets.first.get()}));
    EXPECT_EQ(bystander.Stats().clients, 2);
    EXPECT_TRUE(bystander.GetOrCreate(NumberedShape(1)).is_shared());
  }

  const Client bystander = daemon.Connect();
  UniqueFd lease = internal::CreateLeaseFile(1, 1);
  std::pair<UniqueFd, UniqueFd> sockets = internal::CreateSocketPair(SOCK_STREAM);
};

TEST_F(ForkMessage, LeaseOutlivesItsParentAndItsSocketAndEndsWithItsLastMapping) {
  ASSERT_TRUE(Send(FrameType::kFork, {lease.get(), sockets.second.get()}));
  internal::Mapping mapping = internal::Mapping::Shared(lease.get(), 1, internal::Access::kRead);
  ASSERT_TRUE(Eventually([&] { return bystander.Stats().clients == 3; }));

  lease = {};
  sockets = {};
  peer.reset();
  EXPECT_TRUE(Eventually([&] { return bystander.Stats().clients == 2; }));

  mapping = {};
  EXPECT_TRUE(Eventually([&] { return bystander.Stats().clients == 1; }));
}

TEST_F(ForkMessage, OfAnotherTypeIsRefused) {
  ExpectRefused(FrameType::kStats, {lease.get(), sockets.second.get()});
}

TEST_F(ForkMessage, WithTooFewDescriptorsIsRefused) {
  ExpectRefused(FrameType::kFork, {sockets.second.get()});
}

TEST_F(ForkMessage, WithNoSocketIsRefused) {
  ExpectRefused(FrameType::kFork, {sockets.second.get(), lease.get()});
}

TEST_F(ForkMessage, WithAShortLeaseIsRefused) {
  ExpectRefused(FrameType::kFork,
                {internal::CreateMemoryFile("short", 64).get(), sockets.second.get()});
}

}  // namespace
}  // namespace shapecache::test
