#include "core/wire/frame.h"

#include <algorithm>
#include <cstring>

#include "shapecache/error.h"

namespace shapecache::internal {
namespace {

constexpr size_t kWordBytes = sizeof(int64_t);
constexpr size_t kHeaderWords = sizeof(FrameHeader) / kWordBytes;
// Room for any request or reply but a batch.
constexpr size_t kUsualWords = 112;

[[noreturn]] void RefuseBadFrame(const std::string& why) {
  throw Error(ErrorCode::kInvalidArgument, "bad frame: " + why);
}

void CheckLength(uint32_t payload_bytes) {
  if (payload_bytes > kMaxPayloadBytes) {
    RefuseBadFrame("its payload of " + std::to_string(payload_bytes) +
                   " bytes is over the limit of " + std::to_string(kMaxPayloadBytes));
  }
  if (payload_bytes % kWordBytes != 0) {
    RefuseBadFrame("its payload of " + std::to_string(payload_bytes) +
                   " bytes is not a multiple of 8");
  }
}

}  // namespace

FrameWriter::FrameWriter(FrameType type, uint16_t version) : type_(type), version_(version) {
  words_.reserve(kUsualWords);
  words_.resize(kHeaderWords);
}

void FrameWriter::PutText(std::string_view text) {
  Put(text.size());
  const size_t start = words_.size();
  words_.resize(start + (text.size() + kWordBytes - 1) / kWordBytes);
  std::copy(text.begin(), text.end(), reinterpret_cast<char*>(words_.data() + start));
}

std::span<const std::byte> FrameWriter::Finish(uint32_t sequence) {
  const FrameHeader header{
      .version = version_,
      .type = type_,
      .sequence = sequence,
      .payload_bytes = static_cast<uint32_t>((words_.size() - kHeaderWords) * kWordBytes)};
  std::memcpy(words_.data(), &header, sizeof header);
  return std::as_bytes(std::span(words_));
}

Words PayloadReader::TakeWords(size_t count) {
  if (count > rest_.size()) {
    RefuseBadFrame("its payload is truncated: a field needs " + std::to_string(count) +
                   " words, and " + std::to_string(rest_.size()) + " are left");
  }
  const Words taken = rest_.first(count);
  rest_ = rest_.subspan(count);
  return taken;
}

std::string PayloadReader::TakeText() {
  const uint64_t size = Take();
  const Words words = TakeWords(size / kWordBytes + (size % kWordBytes == 0 ? 0 : 1));
  return {reinterpret_cast<const char*>(words.data()), size};
}

std::span<std::byte> FrameBuffer::Space() {
  if (begin_ != 0) std::memmove(bytes(), bytes() + begin_, pending_bytes());
  end_ -= begin_;
  begin_ = 0;
  if (end_ == 0 && words_.size() != kUsualWords) {
    words_ = std::vector<int64_t>(kUsualWords);
  } else if (end_ == words_.size() * kWordBytes) {
    words_.resize(words_.size() * 4);
  }
  return {bytes() + end_, words_.size() * kWordBytes - end_};
}

std::optional<Frame> FrameBuffer::Next() {
  if (pending_bytes() < sizeof kFrameMagic) return std::nullopt;
  FrameHeader header;
  std::memcpy(static_cast<void*>(&header), bytes() + begin_,
              std::min(pending_bytes(), sizeof header));
  if (header.magic != kFrameMagic) {
    RefuseBadFrame("it does not start with the magic \"SHPC\" (gRPC is served on grpc.sock)");
  }
  if (pending_bytes() < sizeof header) return std::nullopt;
  CheckLength(header.payload_bytes);
  if (pending_bytes() < sizeof header + header.payload_bytes) return std::nullopt;

  const Words payload(words_.data() + begin_ / kWordBytes + kHeaderWords,
                      header.payload_bytes / kWordBytes);
  begin_ += sizeof header + header.payload_bytes;
  return Frame{header, payload};
}

}  // namespace shapecache::internal
