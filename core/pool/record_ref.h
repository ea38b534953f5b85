#pragma once

#include <atomic>
#include <utility>

#include "core/arena/record.h"

namespace shapecache::internal {

// A counted reference to a record, for use within the daemon. The record is not freed while one
// exists.
class RecordRef {
 public:
  RecordRef() = default;
  // The caller must keep sweeps from freeing `record` during this call, normally by holding its
  // stripe's lock, under which a sweep checks the count. That lock orders the relaxed increment.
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

  // Gives up the reference without decrementing the count. The caller must see to it that
  // Record::Unreference is called later.
  const Record* Release() noexcept { return std::exchange(record_, nullptr); }

 private:
  const Record* record_ = nullptr;
};

// The result of finding or creating a record.
struct Interned {
  RecordRef entry;  // Empty if the record was neither found nor created.
  bool created = false;
};

}  // namespace shapecache::internal
