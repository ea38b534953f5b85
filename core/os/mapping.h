// Memory files (memfds) and mappings. The functions here throw Error if they fail.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <utility>

#include "core/os/unique_fd.h"

namespace shapecache::internal {

enum class Access { kRead, kReadWrite };

// The size of a huge page on systems whose small pages have 4 KiB. Other systems use no huge pages.
inline constexpr size_t kHugePage = size_t{2} << 20;

// Owns a range of addresses. A page takes memory only once it is touched.
class Mapping {
 public:
  // Maps the first `size` bytes of a file with MAP_SHARED, and leaves them out of core dumps.
  static Mapping Shared(int fd, size_t size, Access access);
  // Maps `size` bytes of private, writable memory that is filled with zeros.
  static Mapping Private(size_t size);
  // Like Shared, or like Private if `fd` is -1, but exempt from an earlier mlockall(MCL_FUTURE),
  // which would commit every page at once. The client library uses this, because the program that
  // loads it may have made that call.
  static Mapping Unlocked(int fd, size_t size, Access access);

  Mapping() = default;
  Mapping(Mapping&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}
  Mapping& operator=(Mapping other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Mapping();

  // Moves the mapping to an address that is a multiple of kHugePage, as huge pages require. It
  // stays where it is if it is smaller than a huge page, or if the address space has no room.
  [[nodiscard]] Mapping AlignedForHugePages() && noexcept;

  // These two put other pages at the same addresses atomically, so a concurrent access cannot
  // crash. `other` must have the same size, and is left empty unless the call throws.
  void ReplaceWith(Mapping& other);
  void ReplaceWithZeros(Access access);

  // Forbids writes, and leaves the mapping out of core dumps.
  void MakeReadOnly();
  // Returns the size of the resident pages from byte `from` on. For a file, that includes pages
  // which only other processes have touched.
  [[nodiscard]] size_t ResidentBytes(size_t from = 0) const noexcept;

  [[nodiscard]] std::byte* data() const noexcept { return data_; }
  [[nodiscard]] size_t size() const noexcept { return size_; }

 private:
  Mapping(std::byte* data, size_t size) noexcept : data_(data), size_(size) {}

  std::byte* data_ = nullptr;
  size_t size_ = 0;
};

// Advises the kernel that `bytes` are about to be written, which spares a fault for each new page.
// Calls `after_chunk` every 256 KiB.
void Prefault(std::span<std::byte> bytes, const std::function<void()>& after_chunk);

// Gives the whole pages within `bytes`, which must be private memory, back to the system. Their
// contents are lost. Pages that are locked stay.
void DiscardPages(std::span<std::byte> bytes) noexcept;

// Asks the kernel to back the kHugePage bytes at `page`, in a shared mapping, with one huge page.
// Their contents stay. This works even if transparent huge pages for shared memory are "never".
void CollapseIntoHugePage(std::byte* page) noexcept;

// The size of the largest file that this process may make (RLIMIT_FSIZE).
size_t FileSizeLimit() noexcept;

// Creates a memfd of `size` zero bytes. It is sealed against changes of size, and accepts more
// seals.
UniqueFd CreateMemoryFile(const char* name, size_t size);

// Gives the file's first `size` bytes their memory now, at the expense of this process's cgroup.
// Otherwise whoever first reads a page pays for it.
void AllocateMemoryFile(int fd, size_t size);

// Adds `seals` (F_SEAL_*), and forbids any more.
void SealMemoryFile(int fd, int seals);

// F_SEAL_FUTURE_WRITE, which older headers lack. It forbids writes but through existing mappings.
inline constexpr int kSealFutureWrite = 0x10;

// Returns the size of a file that a peer sent. Throws Error(kInvalidArgument) unless it is an
// ordinary memfd that cannot shrink, so that reading its mapping can neither block nor raise
// SIGBUS.
size_t SealedFileSize(int fd);

}  // namespace shapecache::internal
