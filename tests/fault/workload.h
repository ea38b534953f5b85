// Numbered requests, whose answers follow from their numbers by plain arithmetic.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "shapecache/client.h"

namespace shapecache::test {

// Holds the answer to one request. Each number is another key: three in five are shapes, and the
// others packs. From 96 on, a few of those have tables of up to 43 KB.
class Answer {
 public:
  Answer() = default;
  // Allocates nothing on a hit.
  Answer(const Client& client, int64_t number);

  // Compares every byte, with no help from the library. An empty answer is right.
  [[nodiscard]] bool right() const;
  [[nodiscard]] bool shared() const { return shape_.is_shared(); }
  [[nodiscard]] const void* address() const { return shape_.words().data(); }

 private:
  int64_t number_ = 0;
  ShapeRef shape_;
  TadRef pack_;
};

using Answers = std::vector<Answer>;

Answers Ask(const Client& client, int64_t first, int64_t count);
// Both are false for no answers.
bool AllRight(std::span<const Answer> answers);
bool AllRightAndShared(std::span<const Answer> answers);

// A pack whose offsets take `bytes`, and in which offset i is i times `width`. Only packs of one
// width can share a table.
TadRef Table(const Client& client, uint64_t bytes, int64_t width);

}  // namespace shapecache::test
