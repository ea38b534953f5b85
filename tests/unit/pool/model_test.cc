// The pool against a plain map, on seeded random operations.
#include <algorithm>
#include <map>
#include <random>
#include <set>
#include <tuple>
#include <vector>

#include <gtest/gtest.h>

#include "tests/support/naive_tad.h"
#include "tests/unit/pool/in_process_worker.h"

namespace shapecache::internal {
namespace {

using Integers = std::vector<int64_t>;
using ModelKey = std::tuple<Kind, Integers, AxisSet>;

ModelKey ToModel(const Key& key) {
  return {key.kind, Integers(key.words.begin(), key.words.end()), key.axes};
}

Key FromModel(const ModelKey& key) {
  return {std::get<Kind>(key), std::get<Integers>(key), std::get<AxisSet>(key)};
}

test::NaivePack PackOf(const Key& key) {
  return test::NaiveTad(Shape(RawWords(key.words)), DimsOf(key.axes),
                        key.kind == Kind::kTadKeepDims);
}

struct Setting {
  uint64_t memory_limit;
  bool collide_hashes;
  bool evicts;
};

class Model : public testing::TestWithParam<Setting> {
 protected:
  void Step() {
    const uint64_t choice = random_() % 1000;
    if (choice == 0) {
      Clear({.shapes = random_() % 3 != 0, .tads = random_() % 3 != 0});
    } else if (choice < 100) {
      const ModelKey key = RandomKey();
      ASSERT_EQ(pool_.Exists(FromModel(key)), entries_.contains(key));
    } else {
      Hold(RandomKey(), random_() % 16);
    }
  }

  void CheckEverything() {
    ASSERT_NO_THROW(pool_.CheckInvariants());
    for (const auto& [cell, hold] : holds_) {
      CheckAnswer(hold.first, *hold.second);
      ASSERT_EQ(worker_.Find(FromModel(hold.first), 16), hold.second);
      worker_.Release(16);
    }
    std::set<ModelKey> listed;
    ListRequest request{.max_entries = 97};
    do {
      const ListPage page = pool_.List(request);
      for (const RecordRef& entry : page.entries) {
        ASSERT_TRUE(listed.insert(ToModel(entry->key())).second);
      }
      request.cursor = page.next_cursor;
    } while (request.cursor != 0);
    ASSERT_EQ(listed.size(), entries_.size());

    uint64_t shape_bytes = 0;
    for (const auto& [key, shape] : entries_) {
      ASSERT_TRUE(listed.contains(key));
      if (!FromModel(key).is_tad()) shape_bytes += FromModel(key).words.size_bytes();
    }
    const PoolStats stats = pool_.Stats();
    ASSERT_EQ(stats.shapes.entries + stats.tads.entries, entries_.size());
    ASSERT_EQ(stats.shapes.bytes, shape_bytes);
    ASSERT_EQ(stats.shapes.misses + stats.tads.misses, misses_);
    ASSERT_LE(stats.memory.used_bytes, stats.memory.limit_bytes);
  }

  [[nodiscard]] uint64_t evictions() const { return evictions_; }

 private:
  ModelKey RandomKey() {
    if (!asked_.empty() && random_() % 3 == 0) return asked_[random_() % asked_.size()];
    const Shape shape = random_() % 50 == 0 ? Rows(1 + random_() % 3000, random_() % 3)
                                            : test::RandomShape(random_);
    const Integers dims = test::RandomDims(shape.rank(), random_);
    return asked_.emplace_back(
        ToModel(random_() % 2 == 0 ? ShapeKey(shape) : TadKey(shape, dims, random_() % 2 == 0)));
  }

  static void CheckAnswer(const ModelKey& key, const Record& record) {
    ASSERT_EQ(ToModel(record.key()), key);
    if (!record.key().is_tad()) return;
    const test::NaivePack pack = PackOf(record.key());
    ASSERT_TRUE(std::ranges::equal(record.tad_shape().words(), pack.words));
    ASSERT_TRUE(std::ranges::equal(record.offsets(), pack.offsets));
    ASSERT_TRUE(std::ranges::equal(record.dims(), pack.dims));
  }

  void Hold(const ModelKey& key, uint32_t cell) {
    holds_.erase(cell);
    ASSERT_EQ(worker_.Find(FromModel(key), cell) != nullptr, entries_.contains(key));
    const Record& record = worker_.Hold(FromModel(key), cell);
    CheckAnswer(key, record);
    holds_[cell] = {key, &record};

    const ModelKey shape = record.key().is_tad() ? ToModel(record.tad_shape().key()) : key;
    if (entries_.emplace(key, shape).second) ++misses_;
    entries_.emplace(shape, shape);
    FollowEvictions();
  }

  // The model does not predict what is evicted. It checks that each was free to go.
  void FollowEvictions() {
    const PoolStats stats = pool_.Stats();
    const uint64_t evictions = stats.shapes.evictions + stats.tads.evictions;
    if (std::exchange(evictions_, evictions) == evictions) return;
    std::erase_if(entries_,
                  [&](const auto& entry) { return !pool_.Exists(FromModel(entry.first)); });
    for (const auto& [cell, hold] : holds_) ASSERT_TRUE(entries_.contains(hold.first));
    for (const auto& [key, shape] : entries_) ASSERT_TRUE(entries_.contains(shape));
  }

  void Clear(Caches caches) {
    std::set<ModelKey> kept;
    for (const auto& [cell, hold] : holds_) kept.insert(hold.first);
    const auto drop = [&](bool tads) {
      return std::erase_if(entries_, [&](const auto& entry) {
        return FromModel(entry.first).is_tad() == tads && !kept.contains(entry.first);
      });
    };
    const PoolStats before = pool_.Stats();
    const ClearResult result = pool_.Clear(caches);

    ASSERT_EQ(result.tads.dropped, caches.tads ? drop(true) : 0);
    for (const auto& [key, shape] : entries_) {
      if (key != shape) kept.insert(shape);
    }
    ASSERT_EQ(result.shapes.dropped, caches.shapes ? drop(false) : 0);
    ASSERT_EQ(pool_.Stats().shapes.peak_entries, before.shapes.peak_entries);
    ASSERT_EQ(pool_.Stats().tads.peak_bytes, before.tads.peak_bytes);
  }

  std::mt19937_64 random_{7};
  Pool pool_{
      {.memory_limit = GetParam().memory_limit, .collide_hashes = GetParam().collide_hashes}};
  InProcessWorker worker_{pool_};

  std::map<ModelKey, ModelKey> entries_;  // Each with its TAD shape, or with itself.
  std::map<uint32_t, std::pair<ModelKey, const Record*>> holds_;
  std::vector<ModelKey> asked_;
  uint64_t misses_ = 0;
  uint64_t evictions_ = 0;
};

TEST_P(Model, PoolAgreesWithAMap) {
  for (int step = 1; step <= 4000; ++step) {
    ASSERT_NO_FATAL_FAILURE(Step()) << "step " << step;
    if (step % 500 == 0) {
      ASSERT_NO_FATAL_FAILURE(CheckEverything()) << "step " << step;
    }
  }
  EXPECT_EQ(evictions() > 0, GetParam().evicts);
}

INSTANTIATE_TEST_SUITE_P(Pools, Model,
                         testing::Values(Setting{64 * kMiB, false, false},
                                         Setting{256 * kKiB, false, true},
                                         Setting{256 * kKiB, true, true}),
                         [](const testing::TestParamInfo<Setting>& setting) {
                           if (setting.param.collide_hashes) return "EqualHashes";
                           return setting.param.evicts ? "Small" : "Roomy";
                         });

}  // namespace
}  // namespace shapecache::internal
