#include "server/host/write_seal.h"

#include <sys/mman.h>
#include <unistd.h>

namespace shapecache::server {
namespace {

bool CanWrite(int fd) {
  char first = 0;
  return pread(fd, &first, 1, 0) == 1 && pwrite(fd, &first, 1, 0) == 1;
}

bool CanMapForWriting(int fd) {
  void* page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (page == MAP_FAILED) return false;
  munmap(page, 1);
  return true;
}

}  // namespace

bool WriteSealIsEnforced(int fd) { return !CanWrite(fd) && !CanMapForWriting(fd); }

}  // namespace shapecache::server
