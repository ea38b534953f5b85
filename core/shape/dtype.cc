#include "shapecache/dtype.h"

#include <algorithm>
#include <ostream>
#include <string>

#include "core/shape/dtype_table.h"
#include "core/shape/refuse.h"

namespace shapecache {
namespace {

struct Alias {
  std::string_view name;
  DType dtype;
};

// NumPy's "uint", "i8" and "u8" are missing on purpose: elsewhere they mean other widths.
constexpr auto kAliases = std::to_array<Alias>({
    {"bool_", DType::kBool},       {"|b1", DType::kBool},         {"half", DType::kFloat16},
    {"<f2", DType::kFloat16},      {"f2", DType::kFloat16},       {"float", DType::kFloat32},
    {"single", DType::kFloat32},   {"<f4", DType::kFloat32},      {"f4", DType::kFloat32},
    {"double", DType::kFloat64},   {"float_", DType::kFloat64},   {"<f8", DType::kFloat64},
    {"f8", DType::kFloat64},       {"np.float", DType::kFloat64}, {"numpy.float", DType::kFloat64},
    {"byte", DType::kInt8},        {"|i1", DType::kInt8},         {"short", DType::kInt16},
    {"<i2", DType::kInt16},        {"int", DType::kInt32},        {"intc", DType::kInt32},
    {"<i4", DType::kInt32},        {"long", DType::kInt64},       {"longlong", DType::kInt64},
    {"int_", DType::kInt64},       {"intp", DType::kInt64},       {"<i8", DType::kInt64},
    {"np.int", DType::kInt64},     {"numpy.int", DType::kInt64},  {"ubyte", DType::kUint8},
    {"|u1", DType::kUint8},        {"ushort", DType::kUint16},    {"<u2", DType::kUint16},
    {"uintc", DType::kUint32},     {"<u4", DType::kUint32},       {"ulong", DType::kUint64},
    {"ulonglong", DType::kUint64}, {"uintp", DType::kUint64},     {"<u8", DType::kUint64},
});

// What may stand around a name. The last two are how Python prints NumPy's types.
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
  std::string lower(name.substr(0, kLongerThanAny));
  // Not std::tolower, which a Turkish locale would turn against "INT".
  std::ranges::transform(lower, lower.begin(), [](char c) {
    return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  });
  for (const auto& [before, after] : kWrappings) {
    std::string_view bare = lower;
    if (!bare.starts_with(before)) continue;
    bare.remove_prefix(before.size());
    if (!bare.ends_with(after)) continue;
    bare.remove_suffix(after.size());
    for (const internal::DTypeInfo& info : internal::kDTypes) {
      if (info.name == bare) return info.dtype;
    }
    for (const Alias& alias : kAliases) {
      if (alias.name == bare) return alias.dtype;
    }
  }
  internal::Refuse("dtype ", internal::Quoted{name},
                   " is unknown: use bool, bfloat16, float16/32/64, int8/16/32/64, "
                   "uint8/16/32/64 or utf8/16/32");
}

std::ostream& operator<<(std::ostream& out, DType dtype) { return out << DTypeName(dtype); }

}  // namespace shapecache
