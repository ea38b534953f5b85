// Frames of the local protocol, as they travel on client.sock. No I/O happens here.
//
// A frame is a header and a payload of 64-bit words, in the host's byte order. The header, and the
// error frame, are the same in every version.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/shape/key.h"

namespace shapecache::internal {

inline constexpr uint32_t kFrameMagic = 0x43504853;  // "SHPC"

// The most keys that one request may have.
inline constexpr size_t kMaxBatch = 1024;
inline constexpr size_t kMaxPayloadBytes = kMaxBatch * (1 + kMaxWords) * sizeof(int64_t);

// A reply has its request's type and sequence number, or is a kError.
enum class FrameType : uint16_t {
  kError = 0,
  kHello = 1,
  kIntern = 2,
  kExists = 3,
  kStats = 4,
  kFork = 5,
  kMissQueue = 6,
  kWake = 7,
};

struct FrameHeader {
  uint32_t magic = kFrameMagic;
  uint16_t version = 1;  // The oldest version of the protocol in which this frame makes sense.
  FrameType type = FrameType::kError;
  uint32_t sequence = 0;
  uint32_t payload_bytes = 0;
};

// A frame that was received. Its payload points into the FrameBuffer that returned it.
struct Frame {
  FrameHeader header;
  Words payload;
};

// Builds one frame.
class FrameWriter {
 public:
  explicit FrameWriter(FrameType type, uint16_t version = 1);

  [[nodiscard]] FrameType type() const noexcept { return type_; }

  void Put(uint64_t word) { words_.push_back(static_cast<int64_t>(word)); }
  void PutWords(Words words) { words_.insert(words_.end(), words.begin(), words.end()); }
  // Appends the length in bytes as one word, and then the text, padded with zeros to whole words.
  void PutText(std::string_view text);

  // Writes the header, and returns the bytes of the whole frame. They are valid until the next Put.
  [[nodiscard]] std::span<const std::byte> Finish(uint32_t sequence);

 private:
  FrameType type_;
  uint16_t version_;
  std::vector<int64_t> words_;
};

// Reads the fields of a payload in order. Throws Error(kInvalidArgument) rather than read past its
// end.
class PayloadReader {
 public:
  explicit PayloadReader(Words payload) noexcept : rest_(payload) {}

  [[nodiscard]] bool done() const noexcept { return rest_.empty(); }
  uint64_t Take() { return static_cast<uint64_t>(TakeWords(1)[0]); }
  Words TakeWords(size_t count);
  std::string TakeText();

 private:
  Words rest_;
};

// Cuts a byte stream into frames. Its memory grows with the bytes that arrive, not with what a
// header announces.
class FrameBuffer {
 public:
  // Returns the buffer to receive the next bytes into, which is never empty. Report their number to
  // Received. This call invalidates all frames that Next has returned.
  [[nodiscard]] std::span<std::byte> Space();
  void Received(size_t bytes) noexcept { end_ += bytes; }

  // Returns the next frame, or nothing if it has not fully arrived. Throws Error(kInvalidArgument)
  // if its header is bad. No later frame can be found then, so the caller must stop reading.
  [[nodiscard]] std::optional<Frame> Next();

  // How many bytes have been received, but not yet returned in a frame.
  [[nodiscard]] size_t pending_bytes() const noexcept { return end_ - begin_; }

 private:
  [[nodiscard]] std::byte* bytes() noexcept { return reinterpret_cast<std::byte*>(words_.data()); }

  std::vector<int64_t> words_;
  size_t begin_ = 0;  // Always a whole number of words.
  size_t end_ = 0;
};

}  // namespace shapecache::internal
