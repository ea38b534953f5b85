#include "client/python/native/stats.h"

#include <initializer_list>

namespace shapecache::python {
namespace {

struct Item {
  Item(const char* name, Owned object) : key(name), value(std::move(object)) {}
  Item(const char* name, uint64_t count) : Item(name, Own(PyLong_FromUnsignedLongLong(count))) {}

  const char* key;
  Owned value;
};

Owned Dict(std::initializer_list<Item> items) {
  Owned dict = Own(PyDict_New());
  for (const Item& item : items) {
    if (PyDict_SetItemString(dict.get(), item.key, item.value.get()) < 0) throw PythonError();
  }
  return dict;
}

Owned DictOf(const CacheStats& cache) {
  return Dict({{"entries", cache.entries},
               {"bytes", cache.bytes},
               {"peak_entries", cache.peak_entries},
               {"peak_bytes", cache.peak_bytes},
               {"hits", cache.hits},
               {"misses", cache.misses},
               {"evictions", cache.evictions}});
}

}  // namespace

Owned DictOf(const Stats& stats) {
  return Dict({{"shapes", DictOf(stats.shapes)},
               {"tads", DictOf(stats.tads)},
               {"memory", Dict({{"used_bytes", stats.memory.used_bytes},
                                {"limit_bytes", stats.memory.limit_bytes},
                                {"held_bytes", stats.memory.held_bytes}})},
               {"clients", stats.clients}});
}

Owned DictOf(const LocalStats& stats) {
  return Dict({{"attached", Own(PyBool_FromLong(stats.attached))},
               {"hits", stats.hits},
               {"misses", stats.misses},
               {"fallbacks", Dict({{"unavailable", stats.fallbacks.unavailable},
                                   {"timeout", stats.fallbacks.timeout},
                                   {"exhausted", stats.fallbacks.exhausted},
                                   {"handles", stats.fallbacks.handles}})},
               {"attachments", stats.attachments},
               {"handles", stats.handles},
               {"private_cache_bytes", stats.private_cache_bytes},
               {"old_arena_bytes", stats.old_arena_bytes},
               {"async_copies", stats.async_copies}});
}

}  // namespace shapecache::python
