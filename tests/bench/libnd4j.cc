#include "tests/bench/libnd4j.h"

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace shapecache::bench {
namespace {

void* Open(const std::filesystem::path& dir) {
  const std::filesystem::path file = std::filesystem::absolute(dir) / "libnd4jcpu.so";
  // Never unloaded: its caches' pointers stay valid, and OpenBLAS has threads running.
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (library == nullptr) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message per thread.
    throw std::runtime_error(std::string(dlerror()) + " (tests/bench/fetch-libnd4j gets it)");
  }
  return library;
}

}  // namespace

LibNd4j::Request::Request(RawWords shape, Int64s dims)
    : words_(shape.words().begin(), shape.words().end()),
      dims_(dims.begin(), dims.end()),
      dtype_(Shape(shape).dtype()) {
  // This libnd4j reads only four-word scalars.
  if (words_.front() == 0) words_.erase(words_.begin() + 1, words_.end() - 3);
}

template <typename Function>
void LibNd4j::Bind(Function*& function, const char* name) {
  function = reinterpret_cast<Function*>(dlsym(library_.get(), name));
  if (function == nullptr) throw std::runtime_error(std::string("libnd4jcpu.so lacks ") + name);
}

LibNd4j::LibNd4j(const std::filesystem::path& dir) : library_(Open(dir), &dlclose) {
  Bind(shape_buffer_, "shapeBufferEx");
  Bind(buffer_words_, "getConstantShapeBufferPrimary");
  Bind(delete_buffer_, "deleteConstantShapeBuffer");
  Bind(tad_pack_, "tadOnlyShapeInfo");
  Bind(pack_words_, "getPrimaryShapeInfo");
  Bind(pack_offsets_, "getPrimaryOffsets");
  Bind(pack_count_, "getNumberOfTads");
  Bind(delete_pack_, "deleteTadPack");
  Bind(last_error_, "lastErrorMessage");
}

const int64_t* LibNd4j::ShapeInfo(const Request& request) const {
  const int64_t* words = request.words_.data();
  const auto rank = static_cast<int>(words[0]);
  const int64_t* extents = words + 1;
  const int64_t* strides = extents + rank;
  const int64_t* tail = strides + rank;  // extras, ews, order
  Buffer* buffer = shape_buffer_(rank, extents, strides, request.dtype_, static_cast<char>(tail[2]),
                                 tail[1], tail[0]);
  if (buffer == nullptr) ThrowLastError();
  const int64_t* interned = buffer_words_(buffer);
  delete_buffer_(buffer);
  return interned;
}

LibNd4j::TadPack LibNd4j::Tad(const Request& request) const {
  Pack* pack = tad_pack_(request.words_.data(), request.dims_.data(),
                         static_cast<int>(request.dims_.size()));
  if (pack == nullptr) ThrowLastError();
  const TadPack interned{pack_words_(pack),
                         {pack_offsets_(pack), static_cast<size_t>(pack_count_(pack))}};
  delete_pack_(pack);
  return interned;
}

void LibNd4j::ThrowLastError() const {
  throw std::runtime_error(std::string("libnd4j refused a request: ") + last_error_());
}

}  // namespace shapecache::bench
