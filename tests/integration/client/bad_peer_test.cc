// Bad frames on client.sock.
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <random>
#include <vector>

#include <gmock/gmock.h>

#include "core/os/mapping.h"
#include "core/wire/messages.h"
#include "tests/support/raw_peer.h"
#include "tests/support/test_daemon.h"

namespace shapecache::test {
namespace {

using internal::FrameHeader;
using internal::FrameType;
using internal::FrameWriter;
using testing::HasSubstr;

std::span<const std::byte> BytesOf(const FrameHeader& header) {
  return std::as_bytes(std::span(&header, 1));
}

class BadPeer : public testing::Test {
 protected:
  void TearDown() override {
    EXPECT_TRUE(bystander.GetOrCreate(NumberedShape(1)).is_shared());
    EXPECT_EQ(bystander.LocalStats().attachments, 1);
  }

  std::string Refusal(FrameWriter request) {
    peer.Send(request.Finish(1));
    return peer.ReceiveError();
  }

  TestDaemon daemon;
  Client bystander = daemon.Connect();
  RawPeer peer{daemon.runtime_dir()};
};

// The parameter says whether the peer attaches first.
class BadFrame : public BadPeer, public testing::WithParamInterface<bool> {
 protected:
  void SetUp() override {
    if (GetParam()) peer.Attach();
  }
};

TEST_P(BadFrame, GarbageIsRefused) {
  std::mt19937_64 random(5);
  std::vector<uint64_t> garbage(100000);
  for (uint64_t& word : garbage) word = random();
  peer.Send(std::as_bytes(std::span(garbage)));

  EXPECT_THAT(peer.ReceiveError(), HasSubstr("magic"));
}

TEST_P(BadFrame, OversizedIsRefusedByItsHeader) {
  peer.Send(BytesOf({.type = FrameType::kIntern, .payload_bytes = 0xfffffff8}));

  EXPECT_THAT(peer.ReceiveError(), HasSubstr("4294967288 bytes is over the limit"));
}

TEST_P(BadFrame, TruncatedIsRefused) {
  peer.Send(HelloFrame().Finish(0).first(21));
  peer.EndStream();

  EXPECT_THAT(peer.ReceiveError(), HasSubstr("truncated, as the stream ended after 21"));
}

TEST_P(BadFrame, UnknownTypeIsRefused) {
  EXPECT_THAT(Refusal(FrameWriter(static_cast<FrameType>(77))), HasSubstr("type 77"));
}

INSTANTIATE_TEST_SUITE_P(Attached, BadFrame, testing::Bool());

TEST_F(BadPeer, BadRequestsAreRefusedAndTheConnectionGoesOn) {
  peer.Attach();
  const auto request = [](std::vector<int64_t> words, internal::Kind kind, size_t copies = 1) {
    FrameWriter frame(FrameType::kIntern);
    for (size_t i = 0; i < copies; ++i) {
      internal::PutKey(frame, {kind, words, kind == internal::Kind::kTad ? 2U : 0U});
    }
    return frame;
  };
  using enum internal::Kind;

  EXPECT_THAT(Refusal(FrameWriter(FrameType::kExists)), HasSubstr("truncated"));
  EXPECT_THAT(Refusal(request({1, 5, 1, 8192, 1, 97}, kShape)), HasSubstr("97"));
  EXPECT_THAT(Refusal(request({1, 5, 1, 8192, 1, 99}, kTable)), HasSubstr("kind"));
  EXPECT_THAT(Refusal(request({2, int64_t{1} << 40, 1, 1, 1, 8192, 1, 99}, kTad)),
              HasSubstr("1099511627776"));
  EXPECT_THAT(Refusal(request({1, 5, 1, 8192, 1, 99}, kShape, 1025)), HasSubstr("1024 keys"));
  EXPECT_EQ(bystander.Stats().shapes.entries, 0);

  EXPECT_EQ(Refusal(request({1, 5, 1, 8192, 1, 99}, kShape)), "(no error frame)");
}

TEST_F(BadPeer, LeaseOutlivesABadFrameUntilThePeerHangsUp) {
  std::optional<RawPeer> other(daemon.runtime_dir());
  other->Attach();
  other->Send(BytesOf({.magic = 0}));
  ASSERT_THAT(other->ReceiveError(), HasSubstr("magic"));
  EXPECT_EQ(bystander.Stats().clients, 2);

  other.reset();
  EXPECT_TRUE(Eventually([&] { return bystander.Stats().clients == 1; }));
}

TEST_F(BadPeer, HelloNeedsAProperLease) {
  const auto refusal_of = [&](std::span<const int> descriptors) {
    RawPeer other(daemon.runtime_dir());
    other.Send(HelloFrame().Finish(0), descriptors);
    return other.ReceiveError();
  };
  const internal::UniqueFd unsealed(memfd_create("unsealed", MFD_CLOEXEC));
  ASSERT_EQ(ftruncate(unsealed.get(), 8_MiB), 0);

  EXPECT_THAT(refusal_of({}), HasSubstr("no lease"));
  EXPECT_THAT(refusal_of(std::array{unsealed.get()}), HasSubstr("sealed"));
  EXPECT_THAT(refusal_of(std::array{internal::CreateMemoryFile("short", 64).get()}),
              HasSubstr("has 64 bytes"));
}

TEST_F(BadPeer, HelloMayComeAByteAtATime) {
  FrameWriter hello = HelloFrame();
  const std::span<const std::byte> bytes = hello.Finish(0);
  peer.Send(bytes.first(1), std::array{LeaseFile().get()});
  for (size_t i = 1; i < bytes.size(); ++i) peer.Send(bytes.subspan(i, 1));

  EXPECT_EQ(peer.Receive().value().header.type, FrameType::kHello);
}

}  // namespace
}  // namespace shapecache::test
