#include "server/grpc/offset_chunks.h"

#include <algorithm>

namespace shapecache::server {

void OffsetChunks::Fill(std::span<int64_t> chunk) {
  while (!chunk.empty()) {
    const internal::OuterAxis inner = plan_.outer.back();
    const int64_t run =
        std::min<int64_t>(inner.extent - position_ % inner.extent, std::ssize(chunk));
    const int64_t first = OffsetAt(position_);
    for (int64_t i = 0; i < run; ++i) chunk[i] = first + i * inner.stride;
    chunk = chunk.subspan(run);
    position_ += run;
  }
}

int64_t OffsetChunks::OffsetAt(int64_t index) const {
  int64_t offset = 0;
  for (auto axis = plan_.outer.rbegin(); axis != plan_.outer.rend(); ++axis) {
    offset += index % axis->extent * axis->stride;
    index /= axis->extent;
  }
  return offset;
}

}  // namespace shapecache::server
