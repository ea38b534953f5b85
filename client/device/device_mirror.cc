#include "shapecache/device_mirror.h"

#include <map>
#include <string>
#include <utility>

#include "core/os/mutex.h"
#include "shapecache/error.h"

namespace shapecache {

// Shared by the mirror and its live copies. No lock of the map is held during `upload_` or `free_`.
class __attribute__((visibility("hidden"))) DeviceMirror::Copies
    : public std::enable_shared_from_this<Copies> {
 public:
  Copies(Upload upload, Free free) : upload_(std::move(upload)), free_(std::move(free)) {}

  std::shared_ptr<const void> Get(const Id& id, int device, std::span<const int64_t> values) {
    if (values.empty()) return nullptr;
    const std::shared_ptr<Copy> copy = FindOrAdd({id, device});
    const internal::MutexLock lock(copy->upload_mutex);
    // After a failed upload, the next user in line tries again.
    if (copy->address == nullptr) copy->address = upload_(device, values);
    if (copy->address == nullptr) {
      throw Error(ErrorCode::kExhausted, "cannot upload " + std::to_string(values.size_bytes()) +
                                             " bytes to device " + std::to_string(device));
    }
    return {copy, copy->address};
  }

 private:
  using Key = std::pair<Id, int>;

  struct Copy {
    Copy(std::shared_ptr<Copies> copies, Key own_key)
        : owner(std::move(copies)), key(std::move(own_key)) {}
    ~Copy() {
      owner->Forget(key);
      if (address != nullptr) owner->free_(key.second, address);
    }

    const std::shared_ptr<Copies> owner;
    const Key key;
    internal::Mutex upload_mutex;
    void* address SC_GUARDED_BY(upload_mutex) = nullptr;  // Set once.
  };

  std::shared_ptr<Copy> FindOrAdd(const Key& key) {
    const internal::MutexLock lock(mutex_);
    std::weak_ptr<Copy>& slot = live_[key];
    std::shared_ptr<Copy> copy = slot.lock();
    if (copy == nullptr) {
      copy = std::make_shared<Copy>(shared_from_this(), key);
      slot = copy;
    }
    return copy;
  }

  // A new user may already have put a successor in the dying copy's slot.
  void Forget(const Key& key) {
    const internal::MutexLock lock(mutex_);
    const auto slot = live_.find(key);
    if (slot != live_.end() && slot->second.expired()) live_.erase(slot);
  }

  const Upload upload_;
  const Free free_;
  internal::Mutex mutex_;
  std::map<Key, std::weak_ptr<Copy>> live_ SC_GUARDED_BY(mutex_);
};

DeviceMirror::DeviceMirror(Upload upload, Free free) {
  if (!upload || !free) {
    throw Error(ErrorCode::kInvalidArgument, "a device mirror needs an upload and a free function");
  }
  copies_ = std::make_shared<Copies>(std::move(upload), std::move(free));
}

std::shared_ptr<const void> DeviceMirror::Words(const ShapeRef& shape, int device) const {
  if (!shape) throw Error(ErrorCode::kInvalidArgument, "cannot mirror an empty ShapeRef");
  return copies_->Get(shape.id(), device, shape.words());
}

std::shared_ptr<const void> DeviceMirror::Offsets(const TadRef& pack, int device) const {
  if (!pack) throw Error(ErrorCode::kInvalidArgument, "cannot mirror an empty TadRef");
  return copies_->Get(pack.id(), device, pack.offsets());
}

}  // namespace shapecache
