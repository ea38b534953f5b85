#pragma once

#include "client/lib/hold.h"
#include "shapecache/client.h"

namespace shapecache::internal {

// The library's access to the private parts of its public types. Each handle takes over one share
// of its hold.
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
