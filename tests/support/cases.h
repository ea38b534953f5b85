// The recorded cases as plain structs, so that every API can be held to the same answers:
//
//   for (const Case& test : EdgeCases()) EXPECT_EQ(Mismatch(test, AskSomehow(test)), "");
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "shapecache/shape.h"

namespace shapecache::test {

using Integers = std::vector<int64_t>;

// Only what is set is checked. For a TAD pack, the shape is the sub-tensor's.
struct Expected {
  std::optional<std::string> refused;  // Why.
  std::optional<Integers> words;
  std::optional<Integers> extents;
  std::optional<Integers> strides;
  std::optional<Integers> long_strides;  // To be compared only on axes longer than 1.
  std::optional<DType> dtype;
  std::optional<Order> order;
  std::optional<bool> empty;
  std::optional<int64_t> count;
  std::optional<Integers> offsets;
  std::map<int64_t, int64_t> offsets_at;
  std::optional<bool> needs_copy;
  std::optional<int64_t> allocation_length;
};

struct Case {
  enum class Op { kShape, kTad, kReshape, kPadded };

  std::string name;      // File and line.
  std::string key_line;  // Of an edge case: the request as a line of a key file.
  Op op = Op::kShape;

  // The input is `words` if that is set, and else the four fields after it.
  std::optional<Integers> words;
  DType dtype = DType::kFloat32;
  Integers extents;
  std::optional<Integers> strides;
  std::optional<Order> order;

  Integers dims;                   // kTad.
  bool keep_dims = false;          // kTad.
  Integers new_extents;            // kReshape.
  std::optional<Order> new_order;  // kReshape.
  Integers paddings;               // kPadded.

  Expected expected;

  // `words` unchecked, or those built from the fields. Throws Error if a builder refuses them.
  [[nodiscard]] Integers InputWords() const;
};

struct Answer {
  std::optional<std::string> refusal;  // The message of an invalid-argument error.
  Integers words;                      // For a TAD pack, of the sub-tensor.
  int64_t count = 0;
  std::optional<Integers> offsets;  // Unset where an API leaves out a large table.
  bool needs_copy = false;
  int64_t allocation_length = 0;
};

// Shapes and TAD packs, some of them refused.
std::vector<Case> EdgeCases();
// All four operations. These may not be redistributed: nothing where they are absent.
std::optional<std::vector<Case>> Libnd4jCases();
// 5,000 reshapes as PyTorch decided them.
std::vector<Case> TorchReshapeCases();

// Empty if the answer is right, and else the case's name and what is wrong. A refusal must name
// its cause.
std::string Mismatch(const Case& test, const Answer& answer);

}  // namespace shapecache::test
