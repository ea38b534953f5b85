// The part of libnd4jcpu.so's C++ interface that the agent uses. libnd4j ships no headers, so its
// objects are declared here as raw storage, and built by calling its exported constructors.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace shapecache::nd4j {

inline constexpr const char* kLibraryName = "libnd4jcpu.so";

// Raw storage for one of libnd4j's small objects. It is twice the size of the largest.
struct alignas(16) Storage {
  std::array<std::byte, 64> bytes;
};

// The objects that libnd4j's TadPack points to. They own nothing, so they need no destructor.
struct PackParts {
  Storage words;  // Each of these two is an sd::PointerWrapper.
  Storage offsets;
  int64_t count;
};

class Libnd4j;

// Stands in for sd::TadPack as a function's return value. It is built in memory that the caller in
// libnd4j provides, and that caller later destroys it.
class TadPack {
 public:
  // `parts` must stay valid while the pack is used, but need not be valid when it is destroyed.
  TadPack(const Libnd4j& library, const PackParts& parts) noexcept;
  TadPack(const TadPack&) = delete;
  TadPack& operator=(const TadPack&) = delete;

 private:
  [[maybe_unused]] alignas(8) std::array<std::byte, 80> bytes_;
};

// The symbol of sd::ConstantTadHelper::tadForDimensions. All other overloads that libnd4j uses call
// this one.
inline constexpr const char* kTadForDimensionsSymbol =
    "_ZN2sd17ConstantTadHelper16tadForDimensionsEPKxPiib";
using TadForDimensions = TadPack(void* helper, const int64_t* words, const int* dims, int dim_count,
                                 bool keep_dims);

// The function of GNU OpenMP that runs a parallel region. It returns once every thread has finished
// `body`.
inline constexpr const char* kParallelSymbol = "GOMP_parallel";
using Parallel = void(void (*body)(void*), void* data, unsigned threads, unsigned flags);

// The libnd4j that this process has loaded. Thread-safe.
class Libnd4j {
 public:
  // Finds the library, and keeps it loaded for good. Throws std::runtime_error if it is not loaded,
  // or if its interface is not the one above.
  Libnd4j();

  // Returns the library's handle from dlopen.
  [[nodiscard]] void* handle() const noexcept { return handle_; }

  // Makes `parts` point to a pack's shape `words` and its `count` offsets. It copies neither.
  void Fill(PackParts& parts, const int64_t* words, const int64_t* offsets,
            int64_t count) const noexcept;

 private:
  friend class TadPack;
  struct SharedPointer;

  void* handle_;
  void (*construct_wrapper_)(Storage*, const void* pointer, const SharedPointer& deallocator);
  void (*construct_shape_buffer_)(Storage*, const SharedPointer& wrapper);
  void (*construct_offsets_buffer_)(Storage*, const SharedPointer& wrapper);
  void (*construct_pack_)(TadPack*, const Storage& shape, const Storage& offsets, int64_t count);
};

}  // namespace shapecache::nd4j
