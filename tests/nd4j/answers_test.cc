// The agent's answers against those of the real libnd4j in $LIBND4J_DIR, with no JVM.
#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include <gtest/gtest.h>

#include "client/nd4j/hooks.h"
#include "client/nd4j/operation.h"
#include "core/os/environment.h"
#include "tests/nd4j/tad_helper.h"

namespace shapecache::test {
namespace {

std::vector<int64_t> Copy(std::span<const int64_t> words) { return {words.begin(), words.end()}; }

struct Request {
  std::vector<int64_t> words;
  std::vector<int> dims;
  bool keep_dims = false;
};

// Arrays as ND4J makes them, and now and then as nothing should.
class RandomRequests {
 public:
  Request Next() {
    const int rank = Between(1, 6);
    std::vector<int64_t> extents(rank);
    for (int64_t& extent : extents) extent = OneIn(3) ? 1 : Between(2, 5);
    if (OneIn(50)) extents[Between(0, rank - 1)] = 0;

    Request request{.words = {rank}, .keep_dims = OneIn(3)};
    for (const std::vector<int64_t>& part : {extents, Strides(extents), Tail()}) {
      request.words.insert(request.words.end(), part.begin(), part.end());
    }
    request.dims.resize(Between(0, rank));
    for (int& dim : request.dims) {
      dim = OneIn(20) ? Between(-2 * rank, 2 * rank) : Between(-rank, rank - 1);
    }
    if (OneIn(50)) request.dims = {INT32_MAX};
    return request;
  }

 private:
  int Between(int least, int most) { return std::uniform_int_distribution(least, most)(random_); }
  bool OneIn(int count) { return Between(1, count) == 1; }

  std::vector<int64_t> Strides(const std::vector<int64_t>& extents) {
    std::vector<size_t> inside_out(extents.size());
    std::iota(inside_out.begin(), inside_out.end(), 0);
    if (OneIn(2)) std::ranges::reverse(inside_out);
    if (OneIn(3)) std::ranges::shuffle(inside_out, random_);
    std::vector<int64_t> strides(extents.size());
    int64_t stride = 1;
    for (const size_t axis : inside_out) {
      if (OneIn(8)) stride *= Between(2, 3);
      strides[axis] = OneIn(30) ? stride * Between(-1, 0) : stride;
      if (extents[axis] == 1 && OneIn(2)) strides[axis] = Between(0, 9);
      stride *= std::max<int64_t>(extents[axis], 1);
    }
    return strides;
  }

  std::vector<int64_t> Tail() {
    constexpr std::array<int64_t, 8> kDTypes = {8192,   4096,   16384,           2048,
                                                131072, 262144, 32768 | 1 << 23, 524288};
    const int64_t flags = OneIn(5) ? int64_t{1} << Between(25, 27) : OneIn(100) ? 8 : 0;
    return {kDTypes[Between(0, 7)] | flags, Between(-1, 3), OneIn(100) ? 97 : OneIn(2) ? 99 : 102};
  }

  std::mt19937 random_{1};
};

class Agent : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    const std::string library = internal::Environment("LIBND4J_DIR") + "/libnd4jcpu.so";
    ASSERT_NE(dlopen(library.c_str(), RTLD_LAZY), nullptr) << "cannot load " << library;
    ASSERT_TRUE(nd4j::InstallHooks());
  }

  TadHelper::Answer Ask(const Request& request) const {
    return helper_.Ask(request.words.data(), request.dims, request.keep_dims);
  }

 private:
  const TadHelper helper_;
};

TEST_F(Agent, GivesLibnd4jsWordsAndOffsets) {
  constexpr int kRequests = 100'000;
  RandomRequests requests;
  int from_the_agent = 0;
  for (int i = 0; i < kRequests; ++i) {
    const Request request = requests.Next();
    const TadHelper::Answer stock = Ask(request);
    nd4j::Operation operation;
    const TadHelper::Answer answer = Ask(request);
    if (answer.words.data() == stock.words.data()) continue;

    ++from_the_agent;
    const auto shown = [&] {
      return testing::PrintToString(std::tie(request.words, request.dims, request.keep_dims));
    };
    ASSERT_EQ(Copy(answer.words), Copy(stock.words)) << shown();
    ASSERT_EQ(Copy(answer.offsets), Copy(stock.offsets)) << shown();
  }
  EXPECT_GT(from_the_agent, kRequests * 0.85);
}

TEST_F(Agent, OperationKeepsEachPackOnceAndANestedOneEndsNothing) {
  const Client observer = Client::Connect({.strict = true});
  const Request rows{{2, 1000, 3, 3, 1, 8192, 1, 99}, {1}};
  {
    nd4j::Operation outer;
    const int64_t* offsets = nullptr;
    {
      nd4j::Operation nested;
      offsets = Ask(rows).offsets.data();
    }
    EXPECT_GT(observer.Stats().memory.held_bytes, 8000);
    const uint64_t hits = observer.Stats().tads.hits;
    for (int i = 0; i < 100; ++i) EXPECT_EQ(Ask(rows).offsets.data(), offsets);
    EXPECT_EQ(observer.Stats().tads.hits, hits);
  }
  EXPECT_EQ(observer.Stats().memory.held_bytes, 0);
}

}  // namespace
}  // namespace shapecache::test
