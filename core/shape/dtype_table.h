// How each dtype is written in the `extras` word.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "shapecache/dtype.h"

namespace shapecache::internal {

struct DTypeInfo {
  DType dtype;
  int64_t bits;
  std::string_view name;
};

inline constexpr int64_t kUnsignedBit = 1 << 23;

// The most common dtypes come first, since lookups are linear searches.
inline constexpr std::array<DTypeInfo, 16> kDTypes = {{
    {DType::kFloat32, 1 << 13, "float32"},
    {DType::kFloat16, 1 << 12, "float16"},
    {DType::kBfloat16, 1 << 11, "bfloat16"},
    {DType::kFloat64, 1 << 14, "float64"},
    {DType::kInt64, 1 << 18, "int64"},
    {DType::kInt32, 1 << 17, "int32"},
    {DType::kBool, 1 << 19, "bool"},
    {DType::kInt8, 1 << 15, "int8"},
    {DType::kInt16, 1 << 16, "int16"},
    {DType::kUint8, 1 << 15 | kUnsignedBit, "uint8"},
    {DType::kUint16, 1 << 16 | kUnsignedBit, "uint16"},
    {DType::kUint32, 1 << 17 | kUnsignedBit, "uint32"},
    {DType::kUint64, 1 << 18 | kUnsignedBit, "uint64"},
    {DType::kUtf8, 1 << 20, "utf8"},
    {DType::kUtf16, 1 << 22, "utf16"},
    {DType::kUtf32, 1 << 24, "utf32"},
}};

inline constexpr int64_t kDTypeMask = [] {
  int64_t mask = 0;
  for (const DTypeInfo& info : kDTypes) mask |= info.bits;
  return mask;
}();

// Returns null if the dtype bits of `extras` name no type, or several.
constexpr const DTypeInfo* FindDType(int64_t extras) noexcept {
  for (const DTypeInfo& info : kDTypes) {
    if (info.bits == (extras & kDTypeMask)) return &info;
  }
  return nullptr;
}

// Throws Error(kInvalidArgument) for a value that is not an enumerator.
const DTypeInfo& InfoOf(DType dtype);

}  // namespace shapecache::internal
