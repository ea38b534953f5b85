#pragma once

#include <cstdint>
#include <vector>

#include "core/arena/record.h"

namespace shapecache::internal {

// A copy of a record's key. It owns its words, so it stays valid after the record is freed.
class SavedKey {
 public:
  explicit SavedKey(const Record& record)
      : kind_(record.kind),
        words_(record.words().begin(), record.words().end()),
        axes_(record.axes) {}

  [[nodiscard]] Key key() const noexcept { return {kind_, words_, axes_}; }

 private:
  Kind kind_;
  std::vector<int64_t> words_;
  AxisSet axes_;
};

}  // namespace shapecache::internal
