// The input is a byte stream from an attached client. Every frame must get a whole reply, the
// pool must stay sound, and a reply to keys must name their records.
#include <algorithm>
#include <cstring>
#include <memory>
#include <span>

#include "core/arena/key_hash.h"
#include "core/pool/arena.h"
#include "core/wire/handshake.h"
#include "core/wire/messages.h"
#include "server/local/attached_client.h"
#include "tests/fuzz/require.h"

namespace shapecache::internal {
namespace {

using test::Require;

// Feeds `buffer` from `bytes` until it has a frame.
std::optional<Frame> NextFrame(FrameBuffer& buffer, std::span<const std::byte>& bytes,
                               size_t step) {
  for (;;) {
    if (std::optional<Frame> frame = buffer.Next()) return frame;
    if (bytes.empty()) return std::nullopt;
    const std::span<std::byte> space = buffer.Space();
    const size_t size = std::min({bytes.size(), space.size(), step});
    std::memcpy(space.data(), bytes.data(), size);
    buffer.Received(size);
    bytes = bytes.subspan(size);
  }
}

void CheckReply(const Pool& pool, const Frame& request, FrameWriter& written) {
  FrameBuffer buffer;
  std::span<const std::byte> bytes = written.Finish(0);
  const std::optional<Frame> reply = NextFrame(buffer, bytes, SIZE_MAX);
  Require(reply && bytes.empty(), "a reply is one whole frame");
  if (reply->header.type != FrameType::kIntern) return;
  const std::vector<Key> keys = TakeKeys(request.payload);
  const InternReply interned = TakeInternReply(reply->payload, keys.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    const Offset record = interned.records[i];
    Require(record == Offset::kNone ? !interned.shortage.empty()
                                    : HasKey(pool.arena().view().At<Record>(record), keys[i]),
            "each key gets its record, or a reason");
  }
}

// Nothing at the end of the stream, or at a bad header, where the daemon stops reading.
std::optional<Frame> NextRequest(FrameBuffer& inbox, std::span<const std::byte>& bytes,
                                 size_t step) {
  try {
    return NextFrame(inbox, bytes, step);
  } catch (const Error&) {
    return std::nullopt;
  }
}

// The same payload could have come first, or to a client.
void DecodeAsOtherMessages(Words payload) {
  for (void (*take)(Words) :
       {+[](Words words) { TakeHello({.payload = words}); }, +[](Words words) { TakeStats(words); },
        +[](Words words) { static_cast<void>(TakeError(words)); }}) {
    try {
      take(payload);
    } catch (const Error& error) {
      Require(error.code() == ErrorCode::kInvalidArgument, "a bad payload is an invalid argument");
    }
  }
}

void Serve(std::span<const std::byte> bytes) {
  Pool pool({.memory_limit = kMinMemoryLimit});
  server::AttachedClient client(
      pool.leases(), std::make_shared<Lease>(Mapping::Private(LeaseLayout::SizeFor(1)), Peer{}));
  const size_t step = 1 + bytes.size() % 61;
  FrameBuffer inbox;
  while (const std::optional<Frame> request = NextRequest(inbox, bytes, step)) {
    std::optional<server::Reply> reply = client.TryAnswer(pool, *request);
    if (!reply) reply = client.Answer(pool, *request);
    CheckReply(pool, *request, reply->frame);
    DecodeAsOtherMessages(request->payload);
  }
  pool.CheckInvariants();
}

}  // namespace
}  // namespace shapecache::internal

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  shapecache::internal::Serve(std::as_bytes(std::span(data, size)));
  return 0;
}
