#include "core/os/mapping.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <exception>
#include <memory>
#include <string>

#include "shapecache/error.h"

namespace shapecache::internal {
namespace {

// Older headers lack these, and older kernels refuse them.
constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, of Linux 5.14.
constexpr int kCollapse = 25;       // MADV_COLLAPSE, of Linux 6.1.

std::byte* Checked(void* mapped, size_t size) {
  if (mapped == MAP_FAILED) ThrowErrno("cannot map " + std::to_string(size) + " bytes");
  return static_cast<std::byte*>(mapped);
}

// Maps `fd`, or zeros if it is -1; at `address`, or anywhere if that is null.
std::byte* Map(size_t size, Access access, int fd, void* address = nullptr) {
  const int protection = access == Access::kRead ? PROT_READ : PROT_READ | PROT_WRITE;
  const int source = fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED;
  const int place = address == nullptr ? 0 : MAP_FIXED;
  std::byte* data = Checked(mmap(address, size, protection, source | place, fd, 0), size);
  // Both are advice, so failure is no error. A huge page would make a sparse mapping dense.
  madvise(data, size, fd < 0 ? MADV_NOHUGEPAGE : MADV_DONTDUMP);
  return data;
}

}  // namespace

Mapping Mapping::Shared(int fd, size_t size, Access access) {
  return {Map(size, access, fd), size};
}

Mapping Mapping::Private(size_t size) { return {Map(size, Access::kReadWrite, -1), size}; }

Mapping Mapping::Unlocked(int fd, size_t size, Access access) {
  // A mapping that grows keeps its flags, so only its first page is ever locked.
  Mapping mapping(Map(1, access, fd), 1);
  munlock(mapping.data_, mapping.size_);
  mapping.data_ = Checked(mremap(mapping.data_, mapping.size_, size, MREMAP_MAYMOVE), size);
  mapping.size_ = size;
  return mapping;
}

Mapping::~Mapping() {
  if (data_ != nullptr) munmap(data_, size_);
}

Mapping Mapping::AlignedForHugePages() && noexcept try {
  if (size_ < kHugePage) return std::move(*this);
  const size_t pages = (size_ + getpagesize() - 1) / getpagesize() * getpagesize();
  Mapping room = Unlocked(-1, pages + kHugePage, Access::kRead);
  const size_t before = -reinterpret_cast<uintptr_t>(room.data_) % kHugePage;
  data_ = Checked(mremap(data_, pages, pages, MREMAP_MAYMOVE | MREMAP_FIXED, room.data_ + before),
                  pages);
  // What is left of the room is on both sides of it.
  if (before > 0) munmap(room.data_, before);
  room.data_ = data_ + pages;
  room.size_ = kHugePage - before;
  return std::move(*this);
} catch (const std::exception&) {
  return std::move(*this);
}

void Mapping::ReplaceWith(Mapping& other) {
  Checked(mremap(other.data_, size_, size_, MREMAP_MAYMOVE | MREMAP_FIXED, data_), size_);
  other.data_ = nullptr;
  other.size_ = 0;
}

void Mapping::ReplaceWithZeros(Access access) try {
  Mapping zeros = Unlocked(-1, size_, access);
  ReplaceWith(zeros);
} catch (const Error&) {
  // MAP_FIXED needs no spare addresses, but mlockall(MCL_FUTURE) applies to it. Under strict
  // overcommit a writable one can fail after it has unmapped the old pages, so only read-only zeros
  // may use it.
  if (access != Access::kRead) throw;
  Map(size_, access, -1, data_);
}

void Mapping::MakeReadOnly() {
  if (mprotect(data_, size_, PROT_READ) != 0) ThrowErrno("cannot protect a mapping");
  madvise(data_, size_, MADV_DONTDUMP);
}

size_t Mapping::ResidentBytes(size_t from) const noexcept {
  const size_t page = getpagesize();
  std::array<unsigned char, 4096> flags{};
  size_t pages = 0;
  for (size_t done = from / page * page; done < size_; done += flags.size() * page) {
    flags.fill(0);
    if (mincore(data_ + done, std::min(size_ - done, flags.size() * page), flags.data()) != 0) {
      return size_;
    }
    pages += std::ranges::count_if(flags, [](unsigned char flag) { return (flag & 1) != 0; });
  }
  return pages * page;
}

void Prefault(std::span<std::byte> bytes, const std::function<void()>& after_chunk) {
  // A multiple of every page size. Each call holds up other threads' mmap.
  constexpr size_t kChunk = size_t{256} << 10;
  void* chunk = bytes.data();
  for (size_t rest = bytes.size(); std::align(kChunk, kChunk, chunk, rest) != nullptr;
       rest -= kChunk) {
    madvise(chunk, kChunk, kPopulateWrite);
    after_chunk();
    chunk = static_cast<std::byte*>(chunk) + kChunk;
  }
}

void DiscardPages(std::span<std::byte> bytes) noexcept {
  const size_t page = getpagesize();
  void* first = bytes.data();
  size_t rest = bytes.size();
  if (std::align(page, page, first, rest) == nullptr) return;
  madvise(first, rest / page * page, MADV_DONTNEED);
}

void CollapseIntoHugePage(std::byte* page) noexcept {
  madvise(page, 1, kPopulateWrite);  // The kernel collapses no range that has no page at all.
  madvise(page, kHugePage, kCollapse);
}

size_t FileSizeLimit() noexcept {
  rlimit limit{.rlim_cur = RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &limit);
  return limit.rlim_cur;
}

UniqueFd CreateMemoryFile(const char* name, size_t size) {
  // The kernel would not just refuse: it would also send SIGXFSZ, which ends the process.
  if (const size_t limit = FileSizeLimit(); size > limit) {
    throw Error(ErrorCode::kUnavailable, std::string("cannot create the memory file ") + name +
                                             ": it needs " + std::to_string(size) +
                                             " bytes, and the limit on file size is " +
                                             std::to_string(limit) + "; raise `ulimit -f`");
  }
  UniqueFd file(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file || ftruncate(file.get(), static_cast<off_t>(size)) != 0 ||
      fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0) {
    ThrowErrno(std::string("cannot create the memory file ") + name);
  }
  return file;
}

void AllocateMemoryFile(int fd, size_t size) {
  while (fallocate(fd, 0, 0, static_cast<off_t>(size)) != 0) {
    if (errno != EINTR) ThrowErrno("cannot allocate " + std::to_string(size) + " bytes");
  }
}

void SealMemoryFile(int fd, int seals) {
  if (fcntl(fd, F_ADD_SEALS, seals | F_SEAL_SEAL) != 0) {
    ThrowErrno("cannot seal a memory file (Linux 5.1 or later is needed)");
  }
}

size_t SealedFileSize(int fd) {
  // Seals first: only memory files have them, and asking any other file system could block.
  const int seals = fcntl(fd, F_GET_SEALS);
  struct statfs file_system {};
  struct stat status {};
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || fstatfs(fd, &file_system) != 0 ||
      file_system.f_type != TMPFS_MAGIC || fstat(fd, &status) != 0) {
    throw Error(ErrorCode::kInvalidArgument,
                "the descriptor is not a memory file that is sealed against shrinking");
  }
  return static_cast<size_t>(status.st_size);
}

}  // namespace shapecache::internal
