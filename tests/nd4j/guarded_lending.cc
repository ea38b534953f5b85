// The agent's lending, for tests: libnd4j gets a copy on pages of its own, which are unreadable
// from the moment that the agent releases the pack. No address is used twice, so any late read
// faults.
//
// At the end it prints "guard" and three counts: the packs that it lent, those of them that went to
// OpenMP's helper threads, and the requests that reached libnd4j's own cache.
//
// GUARD_KEEP_LAST=N weakens the agent's rule to "each thread keeps its last N packs".
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <string>

#include "client/nd4j/import_slot.h"
#include "client/nd4j/lending.h"
#include "client/nd4j/libnd4j.h"
#include "core/os/environment.h"

namespace shapecache::nd4j {
namespace {

// Tests know a late read by an address in this range.
constexpr uintptr_t kFirstAddress = uintptr_t{0x2000} << 32;
constexpr size_t kAddressCount = size_t{1} << 40;

std::atomic<uintptr_t> next_address = kFirstAddress;
std::atomic<size_t> loans = 0;
std::atomic<size_t> loans_to_helpers = 0;
std::atomic<size_t> stock_requests = 0;

size_t WholePages(std::span<const int64_t> words) {
  const auto page = static_cast<size_t>(getpagesize());
  return (words.size_bytes() + page - 1) / page * page;
}

void* Map(uintptr_t address, size_t size, int protection, int placement) {
  void* memory = mmap(reinterpret_cast<void*>(address), size, protection,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | placement, -1, 0);
  if (memory != MAP_FAILED) return memory;
  std::perror("guard: mmap");
  std::abort();
}

void* Library() { return dlopen(kLibraryName, RTLD_LAZY | RTLD_NOLOAD); }

bool IsOpenMpHelper() {
  static const auto thread_number =
      reinterpret_cast<int (*)()>(dlsym(Library(), "omp_get_thread_num"));
  return thread_number() != 0;
}

// Every way into libnd4j's own cache ends in this overload.
void CountStockRequests() {
  static const ImportSlot slot(Library(),
                               "_ZN2sd17ConstantTadHelper16tadForDimensionsERNS_13TadDescriptorE");
  using Lookup = TadPack(void* helper, void* descriptor);
  Lookup* counted = [](void* helper, void* descriptor) {
    ++stock_requests;
    return reinterpret_cast<Lookup*>(slot.original())(helper, descriptor);
  };
  slot.RedirectTo(reinterpret_cast<void*>(counted));
}

void RevokeAllButTheLast(std::span<const int64_t> lent) {
  static const std::string packs = internal::Environment("GUARD_KEEP_LAST");
  if (packs.empty()) return;
  thread_local std::deque<std::span<const int64_t>> recent;
  recent.push_back(lent);
  if (recent.size() <= 2 * std::stoul(packs)) return;  // A pack is two loans.
  Reclaim(recent.front());
  recent.pop_front();
}

[[gnu::constructor]] void Reserve() {
  Map(kFirstAddress, kAddressCount, PROT_NONE, MAP_FIXED_NOREPLACE);
}

[[gnu::destructor]] void Report() {
  std::printf("guard %zu %zu %zu\n", loans / 2, loans_to_helpers / 2, stock_requests.load());
}

}  // namespace

std::span<const int64_t> Lend(std::span<const int64_t> words) noexcept {
  CountStockRequests();
  ++loans;
  if (IsOpenMpHelper()) ++loans_to_helpers;
  const size_t size = WholePages(words);
  auto* copy = static_cast<int64_t*>(
      Map(next_address.fetch_add(size), size, PROT_READ | PROT_WRITE, MAP_FIXED));
  std::ranges::copy(words, copy);
  mprotect(copy, size, PROT_READ);  // As in the pool.
  RevokeAllButTheLast({copy, words.size()});
  return {copy, words.size()};
}

void Reclaim(std::span<const int64_t> lent) noexcept {
  Map(reinterpret_cast<uintptr_t>(lent.data()), WholePages(lent), PROT_NONE, MAP_FIXED);
}

}  // namespace shapecache::nd4j
