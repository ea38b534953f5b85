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
  explicit RecordRef(Record& record) noexcept : record_(&record) {
    record.refs.fetch_add(1, std::memory_order_relaxed);
  }
  RecordRef(RecordRef&& other) noexcept : record_(other.Release()) {}
  RecordRef& operator=(RecordRef other) noexcept {
    std::swap(record_, other.record_);
    return *this;
  }
  ~RecordRef() {
    // Release pairs with the acquire in Record::referenced: our reads come before any reuse.
    if (record_ != nullptr) record_->refs.fetch_sub(1, std::memory_order_release);
  }

  explicit operator bool() const noexcept { return record_ != nullptr; }
  const Record& operator*() const noexcept { return *record_; }
  const Record* operator->() const noexcept { return record_; }

  // Hands the count over to the caller.
  Record* Release() noexcept { return std::exchange(record_, nullptr); }

 private:
  Record* record_ = nullptr;
};

}  // namespace shapecache::internal
