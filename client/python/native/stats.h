// Counters as dicts, with the keys of the TypedDicts in _stats.py.
#pragma once

#include "client/python/native/cpython.h"
#include "shapecache/stats.h"

namespace shapecache::python {

Owned DictOf(const Stats& stats);
Owned DictOf(const LocalStats& stats);

}  // namespace shapecache::python
