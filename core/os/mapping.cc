#include "core/os/mapping.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <memory>
#include <string>

#include "shapecache/error.h"

namespace shapecache::internal {
namespace {

// Maps `fd`, or zeros if it is -1; at `address`, or anywhere if that is null.
std::byte* Map(void* address, size_t size, Access access, int fd) {
  const int protection = access == Access::kRead ? PROT_READ : PROT_READ | PROT_WRITE;
  const int source = fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED;
  void* data =
      mmap(address, size, protection, source | (address == nullptr ? 0 : MAP_FIXED), fd, 0);
  if (data == MAP_FAILED) ThrowErrno("cannot map " + std::to_string(size) + " bytes");
  // Both are advice, so failure is no error. A huge page would make a sparse mapping dense.
  madvise(data, size, fd < 0 ? MADV_NOHUGEPAGE : MADV_DONTDUMP);
  return static_cast<std::byte*>(data);
}

}  // namespace

Mapping Mapping::Shared(int fd, size_t size, Access access) {
  return {Map(nullptr, size, access, fd), size};
}

Mapping Mapping::Private(size_t size) { return {Map(nullptr, size, Access::kReadWrite, -1), size}; }

Mapping::~Mapping() {
  if (data_ != nullptr) munmap(data_, size_);
}

void Mapping::ReplaceWithFile(int fd) { Map(data_, size_, Access::kReadWrite, fd); }

void Mapping::ReplaceWithZeros(Access access) { Map(data_, size_, access, -1); }

void Prefault(std::span<std::byte> bytes) noexcept {
  constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE. Kernels before 5.14 refuse it.
  // A multiple of every page size. Each call holds up other threads' mmap.
  constexpr size_t kChunk = size_t{256} << 10;
  void* chunk = bytes.data();
  for (size_t rest = bytes.size(); std::align(kChunk, kChunk, chunk, rest) != nullptr;
       rest -= kChunk) {
    madvise(chunk, kChunk, kPopulateWrite);
    chunk = static_cast<std::byte*>(chunk) + kChunk;
  }
}

UniqueFd CreateMemoryFile(const char* name, size_t size) {
  UniqueFd file(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file || ftruncate(file.get(), static_cast<off_t>(size)) != 0 ||
      fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0) {
    ThrowErrno(std::string("cannot create the memory file ") + name);
  }
  return file;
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
