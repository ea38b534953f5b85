// Memory files and mappings. What fails here throws Error.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <utility>

#include "core/os/unique_fd.h"

namespace shapecache::internal {

enum class Access { kRead, kReadWrite };

// The size of a huge page where small ones have 4 KiB. Elsewhere, huge pages are not used.
inline constexpr size_t kHugePage = size_t{2} << 20;

// Owns a range of addresses. A page takes memory only once it is touched.
class Mapping {
 public:
  // The first `size` bytes of a file, shared with its other users and left out of core dumps.
  static Mapping Shared(int fd, size_t size, Access access);
  // Writable zeros.
  static Mapping Private(size_t size);
  // Like Shared, or like Private if `fd` is -1, but exempt from an earlier mlockall(MCL_FUTURE),
  // which would commit every page at once. For mappings in other people's programs.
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

  // Moves it to a multiple of kHugePage, which huge pages need, if there are addresses to spare.
  [[nodiscard]] Mapping AlignedForHugePages() && noexcept;

  // These put other pages at the same addresses, in one step: no access in between can fault.
  // `other` has the same size, and is left empty unless this throws.
  void ReplaceWith(Mapping& other);
  void ReplaceWithZeros(Access access);

  // Forbids writes, and leaves it out of core dumps.
  void MakeReadOnly();
  // The pages that have been touched, from the byte `from` on. For a file, that includes those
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

// Returns the whole pages of `bytes`, which are private memory, to the system. Their contents are
// lost. Pages that are locked stay.
void DiscardPages(std::span<std::byte> bytes) noexcept;

// Asks the kernel to back the kHugePage bytes at `page`, in a shared mapping, with one huge page.
// Their contents stay. This works even if transparent huge pages for shared memory are "never".
void CollapseIntoHugePage(std::byte* page) noexcept;

// The size of the largest file that this process may make (RLIMIT_FSIZE).
size_t FileSizeLimit() noexcept;

// A memfd of `size` zeros, sealed against changes of size and open to further seals.
UniqueFd CreateMemoryFile(const char* name, size_t size);

// Gives the file's first `size` bytes their memory now, at the expense of this process's cgroup.
// Otherwise whoever first reads a page pays for it.
void AllocateMemoryFile(int fd, size_t size);

// Adds `seals` (F_SEAL_*), and forbids any more.
void SealMemoryFile(int fd, int seals);

// The size of a file that a peer sent. Throws Error(kInvalidArgument) unless it is an ordinary
// memfd that cannot shrink, so that reading its mapping can neither block nor raise SIGBUS.
size_t SealedFileSize(int fd);

}  // namespace shapecache::internal
