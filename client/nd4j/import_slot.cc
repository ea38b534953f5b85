#include "client/nd4j/import_slot.h"

#include <dlfcn.h>
#include <elf.h>
#include <link.h>

#include <span>
#include <stdexcept>
#include <string>

namespace shapecache::nd4j {
namespace {

// The value of an entry of the dynamic section, or 0. glibc has made those that are addresses
// absolute.
Elf64_Xword DynamicEntry(const link_map& library, Elf64_Sxword tag) {
  for (const Elf64_Dyn* entry = library.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry->d_un.d_val;
  }
  return 0;
}

void** FindSlot(const link_map& library, const std::string& symbol) {
  if ((DynamicEntry(library, DT_FLAGS) & DF_BIND_NOW) != 0 ||
      (DynamicEntry(library, DT_FLAGS_1) & DF_1_NOW) != 0) {
    throw std::runtime_error("it was linked with -z now, so its calls cannot be redirected");
  }
  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(DynamicEntry(library, DT_SYMTAB));
  const auto* names = reinterpret_cast<const char*>(DynamicEntry(library, DT_STRTAB));
  const std::span relocations(reinterpret_cast<const Elf64_Rela*>(DynamicEntry(library, DT_JMPREL)),
                              DynamicEntry(library, DT_PLTRELSZ) / sizeof(Elf64_Rela));
  for (const Elf64_Rela& relocation : relocations) {
    if (symbol == names + symbols[ELF64_R_SYM(relocation.r_info)].st_name) {
      return reinterpret_cast<void**>(library.l_addr + relocation.r_offset);
    }
  }
  throw std::runtime_error("it has no call to " + symbol + " that can be redirected");
}

const link_map* LibraryAt(void* address) {
  Dl_info ignored;
  void* library = nullptr;
  dladdr1(address, &ignored, &library, RTLD_DL_LINKMAP);
  return static_cast<const link_map*>(library);
}

}  // namespace

ImportSlot::ImportSlot(void* library, const char* symbol) {
  const link_map* map = nullptr;
  dlinfo(library, RTLD_DI_LINKMAP, &map);
  slot_ = FindSlot(*map, symbol);
  // Until its first call, the slot leads to a stub in the library. The dynamic linker would then
  // look among the global symbols, and next among those of the library and its dependencies.
  original_ = std::atomic_ref(*slot_).load();
  if (LibraryAt(original_) != map) return;
  original_ = dlsym(RTLD_DEFAULT, symbol);
  if (original_ == nullptr) original_ = dlsym(library, symbol);
  if (original_ == nullptr) throw std::runtime_error(std::string("nothing defines ") + symbol);
}

}  // namespace shapecache::nd4j
