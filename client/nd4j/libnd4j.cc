#include "client/nd4j/libnd4j.h"

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace shapecache::nd4j {
namespace {

template <typename Function>
void Bind(Function*& function, void* library, const char* symbol) {
  function = reinterpret_cast<Function*>(dlsym(library, symbol));
  if (function == nullptr) throw std::runtime_error(std::string("it lacks ") + symbol);
}

}  // namespace

// A std::shared_ptr with no owner. Copying it counts nothing, and destroying it does nothing.
struct Libnd4j::SharedPointer {
  const void* pointer = nullptr;
  const void* owner = nullptr;
};

TadPack::TadPack(const Libnd4j& library, const PackParts& parts) noexcept {
  Storage shape;
  Storage offsets;
  library.construct_shape_buffer_(&shape, {&parts.words});
  library.construct_offsets_buffer_(&offsets, {&parts.offsets});
  library.construct_pack_(this, shape, offsets, parts.count);
}

Libnd4j::Libnd4j() : handle_(dlopen(kLibraryName, RTLD_LAZY | RTLD_NOLOAD)) {
  if (handle_ == nullptr) throw std::runtime_error("it is not loaded");
  Bind(construct_wrapper_, handle_,
       "_ZN2sd14PointerWrapperC1EPvRKSt10shared_ptrINS_18PointerDeallocatorEE");
  Bind(construct_shape_buffer_, handle_,
       "_ZN2sd19ConstantShapeBufferC1ERKSt10shared_ptrINS_14PointerWrapperEE");
  Bind(construct_offsets_buffer_, handle_,
       "_ZN2sd21ConstantOffsetsBufferC1ERKSt10shared_ptrINS_14PointerWrapperEE");
  Bind(construct_pack_, handle_,
       "_ZN2sd7TadPackC1ERKNS_19ConstantShapeBufferERKNS_21ConstantOffsetsBufferEx");
  // A symbol does not tell its return type. Later sources return a pointer to the pack, and they
  // also pass this overload's descriptor by pointer, which does show.
  void (*by_reference)() = nullptr;
  Bind(by_reference, handle_, "_ZN2sd17ConstantTadHelper16tadForDimensionsERNS_13TadDescriptorE");
}

void Libnd4j::Fill(PackParts& parts, const int64_t* words, const int64_t* offsets,
                   int64_t count) const noexcept {
  construct_wrapper_(&parts.words, words, {});
  construct_wrapper_(&parts.offsets, offsets, {});
  parts.count = count;
}

}  // namespace shapecache::nd4j
