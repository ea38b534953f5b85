// The file behind a lease, and how the daemon learns that a worker is done with it.
//
// A worker maps its lease through an open file that has a flock. Linux keeps that lock until the
// last descriptor and the last mapping of that open file are gone. So the lease outlasts whatever
// the program does to descriptors, and it ends when the worker unmaps it, calls exec or dies.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/arena/lease_layout.h"
#include "core/os/unique_fd.h"

namespace shapecache::internal {

// The bytes that a lease needs for this many holds. It has two cells for each hold, since
// hazard::KeepForChild may have to keep a copy of every cell.
constexpr size_t LeaseSizeFor(uint32_t holds) noexcept { return LeaseLayout::SizeFor(2 * holds); }

// Like LeaseSizeFor, but rounded up to whole pages. This is the size of a lease's file and of a
// worker's mapping of it. It assumes the largest page size, 64 KiB, since a worker that runs under
// an emulator can have larger pages than the daemon.
constexpr size_t LeaseFileSizeFor(uint32_t holds) noexcept {
  constexpr size_t kLargestPage = size_t{64} << 10;
  return (LeaseSizeFor(holds) + kLargestPage - 1) / kLargestPage * kLargestPage;
}

// Returns how many holds a lease file of `size` bytes has room for.
uint32_t HoldsThatFit(size_t size) noexcept;

// Returns a locked lease file with room for `wanted` holds, or for as many as the limit on file
// size allows. Throws Error if that is fewer than `needed`.
UniqueFd CreateLeaseFile(uint32_t needed, uint32_t wanted);

// Opens the same file again, without its lock. On failure, the result is empty and errno says why.
UniqueFd ReopenLeaseFile(int locked);

// Returns whether any process still has the locked file open or mapped. `reopened` came from
// ReopenLeaseFile.
bool LeaseFileInUse(int reopened) noexcept;

}  // namespace shapecache::internal
