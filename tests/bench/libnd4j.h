// The real libnd4j's shape and TAD caches, called natively: a peer for the benchmarks.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "shapecache/arguments.h"
#include "shapecache/shape.h"

namespace shapecache::bench {

// libnd4jcpu.so of ND4J 1.0.0-M2.1. Thread-safe.
//
// What the calls return lies in libnd4j's caches, which are global and never evict: it is valid
// until the process ends, and only the first request for a key in a process is a miss.
class LibNd4j {
 public:
  // A request in the form that libnd4j takes. Make it outside the timed loop.
  class Request {
   public:
    // `dims` matters to Tad only. Throws Error(kInvalidArgument) for an invalid shape.
    explicit Request(RawWords shape, Int64s dims = {});

   private:
    friend class LibNd4j;

    std::vector<int64_t> words_;
    std::vector<int> dims_;
    DType dtype_;
  };

  struct TadPack {
    const int64_t* words;  // Of a sub-tensor. Undefined contents if there are no offsets.
    std::span<const int64_t> offsets;
  };

  // `dir` is one that fetch-libnd4j has filled. Throws std::runtime_error, as do the calls when
  // libnd4j refuses a request.
  explicit LibNd4j(const std::filesystem::path& dir);

  // shapeBufferEx, its getter and its deleter. Returns the interned words.
  [[nodiscard]] const int64_t* ShapeInfo(const Request& request) const;
  // tadOnlyShapeInfo, its three getters and its deleter.
  [[nodiscard]] TadPack Tad(const Request& request) const;

 private:
  struct Buffer;  // libnd4j's ConstantShapeBuffer.
  struct Pack;    // libnd4j's TadPack.

  template <typename Function>
  void Bind(Function*& function, const char* name);
  [[noreturn]] void ThrowLastError() const;

  std::unique_ptr<void, int (*)(void*)> library_;
  Buffer* (*shape_buffer_)(int rank, const int64_t* extents, const int64_t* strides, DType dtype,
                           char order, int64_t ews, int64_t extras);
  const int64_t* (*buffer_words_)(Buffer*);
  void (*delete_buffer_)(Buffer*);
  Pack* (*tad_pack_)(const int64_t* words, const int* dims, int dim_count);
  const int64_t* (*pack_words_)(Pack*);
  const int64_t* (*pack_offsets_)(Pack*);
  int64_t (*pack_count_)(Pack*);
  void (*delete_pack_)(Pack*);
  const char* (*last_error_)();
};

}  // namespace shapecache::bench
