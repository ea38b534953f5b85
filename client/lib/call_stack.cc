#include "client/lib/call_stack.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <unwind.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <ios>
#include <memory>
#include <ostream>
#include <string>
#include <string_view>

#include "client/lib/hit_path.h"
#include "core/shape/refuse.h"
#include "core/text/printable.h"

namespace shapecache::internal {
namespace {

constexpr int kMaxFrames = 40;

struct StackFrame {
  const link_map* module = nullptr;  // Null for generated code.
  std::string function;              // Empty if it is not exported.
  std::string file;
  uintptr_t address = 0;  // As the file counts them.
  bool on_hit_path = false;
};

std::string Demangled(const char* symbol) {
  const bool is_cpp = std::string_view(symbol).starts_with("_Z");  // Or "f" would become "float".
  const std::unique_ptr<char, decltype(&std::free)> name(
      is_cpp ? abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr) : nullptr, std::free);
  return name ? name.get() : symbol;
}

StackFrame Describe(const void* address) {
  StackFrame frame{.address = reinterpret_cast<uintptr_t>(address)};
  Dl_info info{};
  void* module = nullptr;
  if (dladdr1(address, &info, &module, RTLD_DL_LINKMAP) == 0) return frame;
  frame.module = static_cast<const link_map*>(module);
  frame.file = info.dli_fname;
  frame.address -= frame.module->l_addr;
  if (info.dli_sname != nullptr) frame.function = Demangled(info.dli_sname);
  return frame;
}

bool IsOurs(const StackFrame& frame) {
  if (frame.function.starts_with("shapecache::Client::")) return true;  // Some are inline.
  if (&kModuleIsOurs != nullptr) return frame.module == Describe(&kModuleIsOurs).module;
  return frame.on_hit_path || frame.function.starts_with("shapecache_");
}

}  // namespace

CallStack CaptureStackBeyond(const void* return_address, int skipped) {
  CallStack stack(kMaxFrames);
  stack.resize(backtrace(stack.data(), kMaxFrames));
  const auto frame = std::ranges::find(stack, return_address);
  if (stack.end() - frame > skipped) stack.erase(stack.begin(), frame + 1 + skipped);
  return stack;
}

void PrintCallStack(const CallStack& stack, std::ostream& out) {
  std::vector<StackFrame> frames;
  for (void* return_address : stack) {
    // One byte back is within the call, and so on its line of source.
    frames.push_back(Describe(static_cast<const char*>(return_address) - 1));
    frames.back().on_hit_path = IsHitPathFunction(_Unwind_FindEnclosingFunction(return_address));
  }
  // Nameless frames that one of ours has called are ours too.
  auto callers = frames.begin();
  for (auto frame = frames.begin(); frame != frames.end(); ++frame) {
    if (IsOurs(*frame)) {
      callers = frame + 1;
    } else if (!frame->function.empty()) {
      break;
    }
  }
  frames.erase(frames.begin(), callers);
  std::erase_if(frames, IsOurs);
  for (const StackFrame& frame : frames) {
    out << text::Printable(Concat("    at ", frame.function.empty() ? "??" : frame.function, " (",
                                  frame.file, "+0x", std::hex, frame.address, ')'))
        << '\n';
  }
}

}  // namespace shapecache::internal
