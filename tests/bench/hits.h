// What counts as one hit: the lookup, the reads that a kernel would start with, and the release.
#pragma once

#include <benchmark/benchmark.h>

#include "core/text/request.h"
#include "shapecache/client.h"

namespace shapecache::bench {

[[gnu::always_inline]] inline void HitShape(const Client& client, const text::Request& key) {
  const ShapeRef shape = client.GetOrCreate(key.shape());
  benchmark::DoNotOptimize(shape.words().data());
}

[[gnu::always_inline]] inline void HitTad(const Client& client, const text::Request& key) {
  const TadRef pack = client.GetOrCreateTad(key.shape(), *key.dims);
  benchmark::DoNotOptimize(pack.shape().words().data());
  benchmark::DoNotOptimize(pack.offsets().data());
}

}  // namespace shapecache::bench
