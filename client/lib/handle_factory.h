#pragma once

#include "client/lib/hold.h"
#include "shapecache/client.h"

namespace shapecache::internal {

// Lets the library call the private constructors of ShapeRef and TadRef. Each new handle takes over
// one of the caller's references to the hold.
class HandleFactory {
 public:
  static ShapeRef Shape(Words words, Hold* hold) noexcept { return {words, hold}; }
  static TadRef Tad(Words shape, const Record& pack, Hold* hold) noexcept {
    return {{shape, hold}, &pack};
  }

  static ShapeRef Shape(RecordHandle held) noexcept {
    return Shape(held.record->words(), held.hold.release());
  }
  static TadRef Tad(RecordHandle held) noexcept {
    return Tad(held.record->tad_shape().words(), *held.record, held.hold.release());
  }
};

}  // namespace shapecache::internal
