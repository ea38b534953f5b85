// The C++ interface of libnd4jcpu.so, as far as the agent uses it. libnd4j ships no headers, so its
// objects are plain storage here, which its own exported constructors fill.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace shapecache::nd4j {

inline constexpr const char* kLibraryName = "libnd4jcpu.so";

// Room for one of libnd4j's small objects: twice what the largest takes.
struct alignas(16) Storage {
  std::array<std::byte, 64> bytes;
};

// What libnd4j's TadPack points to. It owns nothing, so it needs no destructor.
struct PackParts {
  Storage words;  // Each of these two is an sd::PointerWrapper.
  Storage offsets;
  int64_t count;
};

class Libnd4j;

// An sd::TadPack, as a function returns it: in memory that the caller provides and later destroys.
class TadPack {
 public:
  // `parts` must outlive every use of the pack, but not its destruction.
  TadPack(const Libnd4j& library, const PackParts& parts) noexcept;
  TadPack(const TadPack&) = delete;
  TadPack& operator=(const TadPack&) = delete;

 private:
  [[maybe_unused]] alignas(8) std::array<std::byte, 80> bytes_;
};

// sd::ConstantTadHelper::tadForDimensions. All other overloads that libnd4j uses call this one.
inline constexpr const char* kTadForDimensionsSymbol =
    "_ZN2sd17ConstantTadHelper16tadForDimensionsEPKxPiib";
using TadForDimensions = TadPack(void* helper, const int64_t* words, const int* dims, int dim_count,
                                 bool keep_dims);

// OpenMP's entry to a parallel region. It returns once every thread has finished `body`.
inline constexpr const char* kParallelSymbol = "GOMP_parallel";
using Parallel = void(void (*body)(void*), void* data, unsigned threads, unsigned flags);

// Thread-safe.
class Libnd4j {
 public:
  // Finds the copy that the process has loaded, and keeps it loaded for good. Throws
  // std::runtime_error if there is none, or if its interface is not the one above.
  Libnd4j();

  // From dlopen.
  [[nodiscard]] void* handle() const noexcept { return handle_; }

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
