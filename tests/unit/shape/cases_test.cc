// The recorded cases, through the pure functions.
#include "tests/support/cases.h"

#include <algorithm>

#include <gtest/gtest.h>

#include "core/shape/tad_plan.h"
#include "core/text/key_file.h"

namespace shapecache::test {
namespace {

Integers WordsOf(const Shape& shape) { return {shape.words().begin(), shape.words().end()}; }

Answer AnswerFor(const internal::Key& key) {
  if (!key.is_tad()) return {.words = {key.words.begin(), key.words.end()}};
  const internal::TadPlan plan = internal::PlanTad(key);
  Answer answer{.words = plan.words, .count = plan.count, .offsets = Integers(plan.count)};
  internal::FillOffsets(plan.outer, *answer.offsets);
  return answer;
}

Answer Compute(const Case& test) try {
  const Integers words = test.InputWords();
  if (test.op == Case::Op::kPadded) {
    const auto [shape, length] =
        Shape::Padded(test.dtype, test.extents, test.paddings, *test.order);
    return {.words = WordsOf(shape), .allocation_length = length};
  }
  if (test.op == Case::Op::kReshape) {
    const auto [shape, needs_copy] =
        Shape(RawWords(words)).Reshape(test.new_extents, test.new_order);
    return {.words = WordsOf(shape), .needs_copy = needs_copy};
  }
  return AnswerFor(test.op == Case::Op::kTad
                       ? internal::TadKey(RawWords(words), test.dims, test.keep_dims)
                       : internal::ShapeKey(RawWords(words)));
} catch (const Error& error) {
  return {.refusal = error.what()};
}

Answer ComputeFromKeyLine(const Case& test) try {
  const text::Request request = text::ParseKeyLine(test.key_line);
  return AnswerFor(request.key());
} catch (const Error& error) {
  return {.refusal = error.what()};
}

TEST(Cases, Edges) {
  const std::vector<Case> cases = EdgeCases();
  ASSERT_FALSE(cases.empty());
  for (const Case& test : cases) {
    EXPECT_EQ(Mismatch(test, Compute(test)), "");
    EXPECT_EQ(Mismatch(test, ComputeFromKeyLine(test)), "");
  }
}

TEST(Cases, Libnd4jsOwnTests) {
  const std::optional<std::vector<Case>> cases = Libnd4jCases();
  if (!cases) GTEST_SKIP() << "libnd4j-tests.jsonl is absent: see tests/data/README.md";
  ASSERT_FALSE(cases->empty());
  for (const Case& test : *cases) EXPECT_EQ(Mismatch(test, Compute(test)), "");
}

TEST(Cases, PyTorchReshapes) {
  const std::vector<Case> cases = TorchReshapeCases();
  ASSERT_EQ(cases.size(), 5000);
  for (const Case& test : cases) EXPECT_EQ(Mismatch(test, Compute(test)), "");
}

TEST(Cases, AWrongAnswerIsNoticed) {
  for (const Case& test : EdgeCases()) {
    Answer answer = Compute(test);
    if (answer.refusal) {
      answer.refusal = "bad input";
    } else if (answer.count > 0) {
      ++answer.offsets->back();
    } else {
      ++answer.words[answer.words.size() - 2];
    }
    EXPECT_NE(Mismatch(test, answer), "") << test.name;
  }
}

}  // namespace
}  // namespace shapecache::test
