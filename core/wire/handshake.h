// How a connection begins. The client offers what it can do, and the daemon chooses.
//
//   frame                       payload  descriptors
//   kHello from the client      Hello    none
//   kHello from the daemon      Welcome  arena, use map, lease, fork socket, lifeline
//   kFork, on the fork socket   none     the child's lease, the daemon's end of its connection
//   kHello from that child      Hello    none, and it gets no reply
//
// A client that is about to fork sends its child's lease over the fork socket (see hazard.h). The
// lifeline is the reading end of a pipe. It hangs up when the daemon ends or replaces its pool,
// which tells the client that nothing in the arena will be freed any more.
//
// In version 1 the client makes its own lease, and sends it with the hello. A forked child then
// also sends the descriptor that locks fork.lock (see Version1Forks), and gets no reply. The
// welcome has only `max_handles` and the first two descriptors.
//
// A later version may add words to the end of either payload, and bits to the features.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "core/arena/layout.h"
#include "core/wire/frame.h"

namespace shapecache::internal {

inline constexpr uint16_t kProtocolVersion = 2;

// Abilities that a peer may lack without being incompatible.
enum class Feature : uint64_t {
  kFillProgress = 1,  // See ArenaHeader::fill_progress.
  kMissQueue = 2,     // See miss_queue.h.
};
inline constexpr uint64_t kAllFeatures =
    static_cast<uint64_t>(Feature::kFillProgress) | static_cast<uint64_t>(Feature::kMissQueue);

struct VersionRange {
  uint64_t oldest = 0;
  uint64_t newest = 0;
};

// The client's first message. The default values are what this library offers.
struct Hello {
  static constexpr size_t kMaxNameBytes = 128;

  std::string name;  // Cut to kMaxNameBytes.
  // `protocols.oldest` is sent in the frame's header, where a daemon of version 1 looks for it.
  VersionRange protocols{kProtocolVersion, kProtocolVersion};
  VersionRange layouts{kLayoutVersion, kLayoutVersion};
  uint64_t features = kAllFeatures;
  // A forked child of version 1 sends the generation of the arena whose records its lease holds
  // (see ArenaHeader). All other clients send 0.
  uint64_t inherited_generation = 0;
  // The worker's pid in its own PID namespace, which may not be the daemon's. 0 if it does not say.
  int64_t pid = 0;
  bool forked = false;  // The worker has inherited its client from a parent.
};

// The versions and the features that both sides will use.
struct Terms {
  uint16_t protocol = 0;
  uint64_t layout = 0;
  uint64_t features = 0;

  [[nodiscard]] bool Has(Feature feature) const noexcept {
    return (features & static_cast<uint64_t>(feature)) != 0;
  }
};

// The daemon's reply to a hello.
struct Welcome {
  uint32_t max_handles = 0;  // The most shared handles that the client may have at once.
  uint32_t max_pins = 0;     // The most shared pins, which are handles that are never released.
  uint64_t generation = 0;   // See ArenaHeader::generation.
  Terms terms;
};

// Returns the daemon's choice: the newest versions and the features that both sides have. Throws
// Error(kIncompatible), which names both sides' versions, if they share no protocol or no layout.
Terms Agree(const Hello& hello);

// These functions encode and decode the two payloads. The Take functions throw
// Error(kInvalidArgument) if the payload is malformed.
FrameWriter HelloFrame(const Hello& hello);
// Throws as Agree does if the frame is too new to be read.
Hello TakeHello(const Frame& frame);

FrameWriter WelcomeFrame(const Welcome& welcome);
// Throws Error(kIncompatible) if the daemon chose what this library did not offer.
Welcome TakeWelcome(const Frame& frame);

}  // namespace shapecache::internal
