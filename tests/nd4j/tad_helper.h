#pragma once

#include <dlfcn.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace shapecache::test {

// Asks the libnd4jcpu.so that is loaded for TAD packs, as its own kernels do.
class TadHelper {
 public:
  struct Answer {
    std::span<const int64_t> words;
    std::span<const int64_t> offsets;
  };

  // Like libnd4j's kernels, this keeps the pack's pointers and destroys the pack.
  [[nodiscard]] Answer Ask(const int64_t* words, const std::vector<int>& dims,
                           bool keep_dims) const {
    Pack pack = tad_for_dimensions_(helper_, words, dims, keep_dims);
    const int64_t* tad_words = words_of_(&pack);
    const Answer answer{{tad_words, static_cast<size_t>(2 * tad_words[0] + 4)},
                        {offsets_of_(&pack), static_cast<size_t>(count_of_(&pack))}};
    destroy_(&pack);
    return answer;
  }

 private:
  struct Pack {
    Pack(const Pack&) = delete;  // So that it is returned in memory, as sd::TadPack is.
    alignas(16) std::array<std::byte, 128> bytes;
  };

  struct Symbol {
    const char* name;

    template <typename Function>
    operator Function*() const {  // NOLINT(google-explicit-constructor)
      void* library = dlopen("libnd4jcpu.so", RTLD_LAZY | RTLD_NOLOAD);
      void* function = library == nullptr ? nullptr : dlsym(library, name);
      if (function == nullptr) throw std::runtime_error(std::string("no libnd4j has ") + name);
      return reinterpret_cast<Function*>(function);
    }
  };

  void* (*get_helper_)() = Symbol{"_ZN2sd17ConstantTadHelper11getInstanceEv"};
  void* helper_ = get_helper_();
  Pack (*tad_for_dimensions_)(void*, const int64_t*, const std::vector<int>&, bool) = Symbol{
      "_ZN2sd17ConstantTadHelper16tadForDimensionsEPKxRKSt6vectorIiSaIiEEb"};
  const int64_t* (*words_of_)(Pack*) = Symbol{"_ZNK2sd7TadPack16primaryShapeInfoEv"};
  const int64_t* (*offsets_of_)(Pack*) = Symbol{"_ZNK2sd7TadPack14primaryOffsetsEv"};
  int64_t (*count_of_)(Pack*) = Symbol{"_ZNK2sd7TadPack12numberOfTadsEv"};
  void (*destroy_)(Pack*) = Symbol{"_ZN2sd7TadPackD1Ev"};
};

}  // namespace shapecache::test
