#pragma once

#include <iosfwd>
#include <string_view>

#include "shapecache/export.h"

namespace shapecache {

// An element type. The values are those of libnd4j's DataType, and never change.
enum class DType {
  kBool = 1,
  kFloat16 = 3,
  kFloat32 = 5,
  kFloat64 = 6,
  kInt8 = 7,
  kInt16 = 8,
  kInt32 = 9,
  kInt64 = 10,
  kUint8 = 11,
  kUint16 = 12,
  kUint32 = 13,
  kUint64 = 14,
  kBfloat16 = 17,
  kUtf8 = 50,
  kUtf16 = 51,
  kUtf32 = 52,
};

// Returns the dtype's name, such as "float32". It is a string literal, so it stays valid. Throws
// Error(kInvalidArgument) for a value that is not an enumerator.
[[nodiscard]] SHAPECACHE_EXPORT std::string_view DTypeName(DType dtype);

// Reads a dtype's name, in any letter case, as this library, libnd4j, ND4J, NumPy or PyTorch spell
// it: "float32", "HALF", "LONG", "np.uint8", "torch.double". Bare "float" and "int" have 32 bits,
// as in ND4J. Also reads, in their own case only, NumPy's and safetensors' codes ("<f4", "BF16")
// and C++ types ("long int", "c10::Half"). Throws Error(kInvalidArgument) for anything else.
[[nodiscard]] SHAPECACHE_EXPORT DType ParseDType(std::string_view name);

SHAPECACHE_EXPORT std::ostream& operator<<(std::ostream& out, DType dtype);

}  // namespace shapecache
