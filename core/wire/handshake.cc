#include "core/wire/handshake.h"

#include <algorithm>

#include "core/shape/refuse.h"
#include "shapecache/error.h"

namespace shapecache::internal {
namespace {

constexpr VersionRange kServedProtocols{1, kProtocolVersion};
constexpr VersionRange kServedLayouts{kLayoutVersion, kLayoutVersion};

// No daemon allows more handles, or more pins.
constexpr uint64_t kMaxHolds = uint64_t{1} << 24;

std::string Describe(VersionRange range) {
  return range.oldest == range.newest ? Concat("version ", range.oldest)
                                      : Concat("versions ", range.oldest, " to ", range.newest);
}

uint64_t NewestInBoth(const char* what, VersionRange offered, VersionRange served) {
  const uint64_t newest = std::min(offered.newest, served.newest);
  if (newest >= std::max(offered.oldest, served.oldest)) return newest;
  throw Error(ErrorCode::kIncompatible, Concat("the client has ", what, " ", Describe(offered),
                                               ", and shapecached " SHAPECACHE_VERSION " has ",
                                               Describe(served), ": upgrade the older of the two"));
}

void RequireOffered(const char* what, uint64_t chosen, VersionRange offered) {
  if (offered.oldest <= chosen && chosen <= offered.newest) return;
  throw Error(ErrorCode::kIncompatible,
              Concat("the daemon has ", what, " version ", chosen,
                     ", and libshapecache " SHAPECACHE_VERSION " reads ", Describe(offered),
                     ": upgrade the older of the two"));
}

}  // namespace

Terms Agree(const Hello& hello) {
  return {.protocol =
              static_cast<uint16_t>(NewestInBoth("protocol", hello.protocols, kServedProtocols)),
          .layout = NewestInBoth("layout", hello.layouts, kServedLayouts),
          .features = hello.features & kAllFeatures};
}

FrameWriter HelloFrame(const Hello& hello) {
  FrameWriter out(FrameType::kHello, static_cast<uint16_t>(hello.protocols.oldest));
  out.Put(hello.inherited_generation);
  out.PutText(hello.name.substr(0, Hello::kMaxNameBytes));
  if (hello.protocols.newest == 1) return out;
  out.Put(hello.protocols.newest);
  out.Put(hello.layouts.oldest);
  out.Put(hello.layouts.newest);
  out.Put(hello.features);
  if (hello.pid == 0) return out;
  out.Put(hello.pid);
  out.Put(hello.forked ? 1 : 0);
  return out;
}

Hello TakeHello(const Frame& frame) {
  Hello hello{
      .protocols = {frame.header.version, frame.header.version}, .layouts = {1, 1}, .features = 0};
  NewestInBoth("protocol", hello.protocols, kServedProtocols);
  PayloadReader in(frame.payload);
  hello.inherited_generation = in.Take();
  hello.name = in.TakeText().substr(0, Hello::kMaxNameBytes);
  if (frame.header.version == 1 && in.done()) return hello;
  hello.protocols.newest = in.Take();
  hello.layouts.oldest = in.Take();
  hello.layouts.newest = in.Take();
  hello.features = in.Take();
  if (!in.done()) hello.pid = static_cast<int64_t>(in.Take());
  if (!in.done()) hello.forked = in.Take() != 0;
  return hello;
}

FrameWriter WelcomeFrame(const Welcome& welcome) {
  FrameWriter out(FrameType::kHello, welcome.terms.protocol);
  out.Put(welcome.max_handles);
  if (welcome.terms.protocol == 1) return out;
  out.Put(welcome.max_pins);
  out.Put(welcome.generation);
  out.Put(welcome.terms.layout);
  out.Put(welcome.terms.features);
  return out;
}

Welcome TakeWelcome(const Frame& frame) {
  const Hello offered;
  RequireOffered("protocol", frame.header.version, offered.protocols);
  PayloadReader in(frame.payload);
  const Welcome welcome{
      .max_handles = static_cast<uint32_t>(std::min(in.Take(), kMaxHolds)),
      .max_pins = static_cast<uint32_t>(std::min(in.Take(), kMaxHolds)),
      .generation = in.Take(),
      .terms = {.protocol = frame.header.version, .layout = in.Take(), .features = in.Take()}};
  RequireOffered("layout", welcome.terms.layout, offered.layouts);
  return welcome;
}

}  // namespace shapecache::internal
