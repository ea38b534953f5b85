#pragma once

#include <atomic>
#include <utility>

#include "core/arena/record.h"

namespace shapecache::internal {

// The daemon's own hold on a record: while one exists, the record is not freed.
class RecordRef {
 public:
  RecordRef() = default;
  // The caller holds a lock under which a sweep would check the count before freeing `record`.
  explicit RecordRef(const Record& record) noexcept : record_(&record) {
    record.refs.fetch_add(1, std::memory_order_relaxed);
  }
  RecordRef(RecordRef&& other) noexcept : record_(other.Release()) {}
  RecordRef& operator=(RecordRef other) noexcept {
    std::swap(record_, other.record_);
    return *this;
  }
  ~RecordRef() {
    if (record_ != nullptr) record_->Unreference();
  }

  explicit operator bool() const noexcept { return record_ != nullptr; }
  const Record& operator*() const noexcept { return *record_; }
  const Record* operator->() const noexcept { return record_; }

  // Hands the count over to the caller.
  const Record* Release() noexcept { return std::exchange(record_, nullptr); }

 private:
  const Record* record_ = nullptr;
};

struct Interned {
  RecordRef entry;
  bool created = false;
};

}  // namespace shapecache::internal
