// Answers worked out element by element, sharing no calculation with the code under test.
// They take time in proportion to the number of elements.
#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "shapecache/shape.h"

namespace shapecache::test {

// The offset of every element, in `order`.
std::vector<int64_t> NaiveOffsets(Int64s extents, Int64s strides, Order order);

struct NaivePack {
  std::vector<int64_t> words;  // Of the sub-tensor.
  std::vector<int64_t> offsets;
  std::vector<int64_t> dims;  // Normalised.
};

// `dims` must be valid for the shape.
NaivePack NaiveTad(const Shape& shape, Int64s dims, bool keep_dims = false);

// Whether any strides show the non-empty shape's elements, in `order`, with these extents.
bool NaiveViewExists(const Shape& shape, Int64s extents, Order order);

// A small shape of rank 0 to 6: dense, permuted, sliced, flipped, broadcast or empty.
Shape RandomShape(std::mt19937_64& random);

// Valid dims for `rank`: any subset, in any order, some negative and some repeated.
std::vector<int64_t> RandomDims(int rank, std::mt19937_64& random);

}  // namespace shapecache::test
