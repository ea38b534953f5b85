#include "client/nd4j/pack_set.h"

#include <bit>
#include <cstring>
#include <utility>

#include "client/nd4j/lending.h"

namespace shapecache::nd4j {
namespace {

constexpr std::array<int64_t, 1> kWholeArrayOffsets = {0};

TadRef Fetch(const TadRequest& request, const Client& client) {
  if (request.axes == 0) return {};
  std::array<int64_t, 32> dims;
  size_t count = 0;
  for (uint32_t rest = request.axes; rest != 0; rest &= rest - 1) {
    dims[count++] = std::countr_zero(rest);
  }
  return client.GetOrCreateTad(RawWords(request.words), std::span(dims).first(count),
                               request.keep_dims);
}

}  // namespace

PackSet::Pack::Pack(const TadRequest& request, TadRef handle, const Libnd4j& library) noexcept
    : handle_(std::move(handle)),
      words_(Lend(handle_ ? handle_.shape().words() : request.words)),
      offsets_(Lend(handle_ ? handle_.offsets() : kWholeArrayOffsets)) {
  library.Fill(parts_, words_.data(), offsets_.data(), std::ssize(offsets_));
}

PackSet::Pack::~Pack() {
  Reclaim(words_);
  Reclaim(offsets_);
}

const PackParts& PackSet::GetOrCreate(const TadRequest& request, const PackSource& source) {
  const auto next = packs_.lower_bound(request);
  if (next != packs_.end() && !(request < next->first)) return next->second.parts();

  TadRef handle = Fetch(request, source.client);
  // The caller's words may be a temporary's.
  auto* words = std::pmr::polymorphic_allocator<int64_t>(&memory_).allocate(request.words.size());
  std::memcpy(words, request.words.data(), request.words.size_bytes());
  const TadRequest key{{words, request.words.size()}, request.axes, request.keep_dims};
  return packs_.try_emplace(next, key, key, std::move(handle), source.library)->second.parts();
}

}  // namespace shapecache::nd4j
