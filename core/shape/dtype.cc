#include "shapecache/dtype.h"

#include <algorithm>
#include <optional>
#include <ostream>
#include <span>
#include <string>

#include "core/shape/dtype_table.h"
#include "core/shape/refuse.h"
#include "core/text/ascii.h"

namespace shapecache {
namespace {

struct Spelling {
  std::string_view text;
  DType dtype;
};

// Names beside our own, in lower case. "uint" is missing on purpose: libraries disagree on it.
constexpr auto kNames = std::to_array<Spelling>({
    {"bool_", DType::kBool},
    {"half", DType::kFloat16},
    {"float", DType::kFloat32},
    {"single", DType::kFloat32},
    {"double", DType::kFloat64},
    {"float_", DType::kFloat64},
    {"np.float", DType::kFloat64},
    {"byte", DType::kInt8},
    {"short", DType::kInt16},
    {"numpy.float", DType::kFloat64},
    {"int", DType::kInt32},
    {"intc", DType::kInt32},
    {"long", DType::kInt64},
    {"longlong", DType::kInt64},
    {"int_", DType::kInt64},
    {"intp", DType::kInt64},
    {"np.int", DType::kInt64},
    {"numpy.int", DType::kInt64},
    {"dtype('float')", DType::kFloat64},
    {"dtype('int')", DType::kInt64},
    {"ubyte", DType::kUint8},
    {"ushort", DType::kUint16},
    {"uintc", DType::kUint32},
    {"ulong", DType::kUint64},
    {"ulonglong", DType::kUint64},
    {"uintp", DType::kUint64},
});

// In the tables that follow, case counts: NumPy's <U2 is a string, and safetensors' F4 has 4 bits.

// Bare "i8", "u8" and the like are missing on purpose: NumPy counts bytes there, and others bits.
constexpr auto kNumPyCodes = std::to_array<Spelling>({
    {"|b1", DType::kBool},
    {"<f2", DType::kFloat16},
    {"f2", DType::kFloat16},
    {"<f4", DType::kFloat32},
    {"f4", DType::kFloat32},
    {"<f8", DType::kFloat64},
    {"f8", DType::kFloat64},
    {"|i1", DType::kInt8},
    {"<i2", DType::kInt16},
    {"<i4", DType::kInt32},
    {"<i8", DType::kInt64},
    {"|u1", DType::kUint8},
    {"<u2", DType::kUint16},
    {"<u4", DType::kUint32},
    {"<u8", DType::kUint64},
});

constexpr auto kSafetensorsCodes = std::to_array<Spelling>({
    {"F16", DType::kFloat16},
    {"BF16", DType::kBfloat16},
    {"F32", DType::kFloat32},
    {"F64", DType::kFloat64},
    {"I8", DType::kInt8},
    {"I16", DType::kInt16},
    {"I32", DType::kInt32},
    {"I64", DType::kInt64},
    {"U8", DType::kUint8},
    {"U16", DType::kUint16},
    {"U32", DType::kUint32},
    {"U64", DType::kUint64},
});

// As PyTorch's profiler writes them, which depends on the compiler that built it. Plain "char" is
// missing on purpose: its sign depends on the processor.
constexpr auto kCppTypes = std::to_array<Spelling>({
    {"c10::Half", DType::kFloat16},
    {"c10::BFloat16", DType::kBfloat16},
    {"struct c10::Half", DType::kFloat16},
    {"struct c10::BFloat16", DType::kBfloat16},
    {"signed char", DType::kInt8},
    {"short int", DType::kInt16},
    {"long int", DType::kInt64},
    {"long long", DType::kInt64},
    {"long long int", DType::kInt64},
    {"__int64", DType::kInt64},
    {"unsigned char", DType::kUint8},
    {"unsigned short", DType::kUint16},
    {"short unsigned int", DType::kUint16},
    {"unsigned int", DType::kUint32},
    {"unsigned long", DType::kUint64},
    {"long unsigned int", DType::kUint64},
    {"unsigned long long", DType::kUint64},
    {"long long unsigned int", DType::kUint64},
    {"unsigned __int64", DType::kUint64},
});

// What may stand around a name or a NumPy code. The last two are how Python prints NumPy's types.
struct Wrapping {
  std::string_view before;
  std::string_view after;
};
constexpr auto kWrappings = std::to_array<Wrapping>({
    {"", ""},
    {"torch.", ""},
    {"np.", ""},
    {"numpy.", ""},
    {"datatype.", ""},
    {"dtype('", "')"},
    {"<class 'numpy.", "'>"},
});

std::optional<DType> Find(std::span<const Spelling> spellings, std::string_view text) {
  const auto found = std::ranges::find(spellings, text, &Spelling::text);
  return found == spellings.end() ? std::nullopt : std::optional(found->dtype);
}

std::optional<DType> FindSpelling(std::string_view text) {
  if (const std::optional<DType> dtype = Find(kSafetensorsCodes, text)) return dtype;
  if (const std::optional<DType> dtype = Find(kCppTypes, text)) return dtype;
  const std::string lower = text::LowerCase(text);
  for (const auto& [before, after] : kWrappings) {
    const size_t wrapping = before.size() + after.size();
    if (text.size() < wrapping || !lower.starts_with(before) || !lower.ends_with(after)) continue;
    const std::string_view code = text.substr(before.size(), text.size() - wrapping);
    const std::string name = lower.substr(before.size(), code.size());
    for (const internal::DTypeInfo& info : internal::kDTypes) {
      if (info.name == name) return info.dtype;
    }
    if (const std::optional<DType> dtype = Find(kNames, name)) return dtype;
    if (const std::optional<DType> dtype = Find(kNumPyCodes, code)) return dtype;
  }
  return std::nullopt;
}

}  // namespace

const internal::DTypeInfo& internal::InfoOf(DType dtype) {
  for (const DTypeInfo& info : kDTypes) {
    if (info.dtype == dtype) return info;
  }
  Refuse("dtype ", static_cast<int>(dtype), " is unknown: use 1, 3, 5 to 14, 17 or 50 to 52");
}

std::string_view DTypeName(DType dtype) { return internal::InfoOf(dtype).name; }

DType ParseDType(std::string_view name) {
  constexpr size_t kLongerThanAny = 64;
  const std::optional<DType> dtype = FindSpelling(name.substr(0, kLongerThanAny));
  if (dtype) return *dtype;
  internal::Refuse(
      "dtype ", internal::Quoted{name},
      " is unknown, or libnd4j lacks it: use bool, bfloat16, float16/32/64, int8/16/32/64, "
      "uint8/16/32/64 or utf8/16/32 (in a type code, such as <f4 or F32, case counts)");
}

std::ostream& operator<<(std::ostream& out, DType dtype) { return out << DTypeName(dtype); }

}  // namespace shapecache
