// The library's answers, from the pool and as private copies.
#include <random>
#include <vector>

#include <gmock/gmock.h>

#include "tests/support/cases.h"
#include "tests/support/naive_tad.h"
#include "tests/support/test_daemon.h"

namespace shapecache::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Integers Copy(std::span<const int64_t> values) { return {values.begin(), values.end()}; }

// The parameter says whether there is a daemon.
class Answers : public testing::TestWithParam<bool> {
 protected:
  Client Connect() {
    if (GetParam()) return daemon.Connect();
    daemon.Kill();
    return daemon.Connect({});
  }

  Answer Ask(const Case& test) {
    try {
      const Integers words = test.InputWords();
      if (test.op == Case::Op::kTad) {
        const TadRef pack = client.GetOrCreateTad(RawWords(words), test.dims, test.keep_dims);
        EXPECT_EQ(pack.is_shared(), GetParam());
        return {.words = Copy(pack.shape().words()),
                .count = pack.count(),
                .offsets = Copy(pack.offsets())};
      }
      const ReshapedRef result =
          test.op == Case::Op::kReshape
              ? client.Reshape(RawWords(words), test.new_extents, test.new_order)
              : ReshapedRef{client.GetOrCreate(RawWords(words))};
      EXPECT_EQ(result.shape.is_shared(), GetParam());
      return {.words = Copy(result.shape.words()), .needs_copy = result.needs_copy};
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::kInvalidArgument) << error.what();
      return {.refusal = error.what()};
    }
  }

  void Check(const std::vector<Case>& cases) {
    ASSERT_FALSE(cases.empty());
    for (const Case& test : cases) {
      if (test.op == Case::Op::kPadded) continue;  // A builder alone: nothing is asked of a client.
      EXPECT_EQ(Mismatch(test, Ask(test)), "") << "as a miss";
      EXPECT_EQ(Mismatch(test, Ask(test)), "") << "as a hit";
    }
  }

  TestDaemon daemon;
  Client client = Connect();
};

TEST_P(Answers, MatchTheEdgeCases) { Check(EdgeCases()); }

TEST_P(Answers, MatchPyTorchsReshapes) { Check(TorchReshapeCases()); }

TEST_P(Answers, MatchLibnd4jsTests) {
  const std::optional<std::vector<Case>> cases = Libnd4jCases();
  if (!cases) GTEST_SKIP() << "libnd4j's cases may not be redistributed, and are absent";
  Check(*cases);
}

TEST_P(Answers, RandomPacksMatchANaiveCalculation) {
  std::mt19937_64 random(3);
  for (int i = 0; i < 2000; ++i) {
    const Shape shape = RandomShape(random);
    const Integers dims = RandomDims(shape.rank(), random);
    const bool keep_dims = random() % 2 == 0;
    const NaivePack expected = NaiveTad(shape, dims, keep_dims);

    const TadRef pack = client.GetOrCreateTad(shape, dims, keep_dims);

    ASSERT_EQ(Copy(pack.shape().words()), expected.words) << shape;
    ASSERT_EQ(Copy(pack.offsets()), expected.offsets) << shape;
    ASSERT_EQ(Copy(pack.dims()), expected.dims) << shape;
    ASSERT_EQ(pack.keep_dims(), keep_dims);
  }
}

TEST_P(Answers, BatchesAnswerInOrderWithHitsAndRepeatsMixedIn) {
  const ShapeRef known = client.GetOrCreate(NumberedShape(5));
  std::vector<Shape> shapes;
  shapes.reserve(3000);
  for (int i = 0; i < 3000; ++i) shapes.push_back(NumberedShape(i % 2500));
  const Integers dims = {-1};
  std::vector<TadRequest> requests;
  requests.reserve(shapes.size());
  for (const Shape& shape : shapes) requests.push_back({shape, dims});

  const auto handles = client.GetOrCreateBatch(std::vector<RawWords>(shapes.begin(), shapes.end()));
  const auto packs = client.GetOrCreateTadBatch(requests);

  ASSERT_EQ(handles.size(), shapes.size());
  ASSERT_EQ(packs.size(), shapes.size());
  for (size_t i = 0; i < shapes.size(); ++i) {
    ASSERT_EQ(Shape(handles[i]), shapes[i]);
    ASSERT_EQ(packs[i], client.GetOrCreateTad(shapes[i], dims));
    ASSERT_EQ(handles[i].is_shared() && packs[i].is_shared(), GetParam());
  }
  EXPECT_EQ(handles[5].words().data(), known.words().data());
  EXPECT_TRUE(client.GetOrCreateBatch({}).empty());
}

TEST_P(Answers, BadBatchItemIsNamed) {
  const Shape good = NumberedShape(0);
  const Integers bad = {1, -5, 1, 8192, 1, 99};
  const std::vector<RawWords> batch = {good, RawWords(bad)};

  EXPECT_THAT([&] { client.GetOrCreateBatch(batch); },
              ThrowsMessage<Error>(AllOf(HasSubstr("item 1"), HasSubstr("-5"))));
}

TEST_P(Answers, WordsOfAnyLengthAreRefusedAndNotOverrun) {
  client.GetOrCreate(NumberedShape(0));
  for (size_t length = 0; length < 80; ++length) {
    const Integers words(length, 3);
    EXPECT_THROW(client.GetOrCreate(RawWords(words)), Error) << length;
    EXPECT_THROW(client.GetOrCreateTad(RawWords(words), {0}), Error) << length;
    EXPECT_THROW(client.Pin(RawWords(words)), Error) << length;
    EXPECT_THROW(client.PinTad(RawWords(words), {0}), Error) << length;
  }
}

INSTANTIATE_TEST_SUITE_P(Library, Answers, testing::Bool(),
                         [](const auto& setting) { return setting.param ? "Shared" : "Private"; });

}  // namespace
}  // namespace shapecache::test
