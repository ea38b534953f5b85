#include "tests/fault/workload.h"

#include <algorithm>
#include <array>

namespace shapecache::test {
namespace {

constexpr int64_t kInt32 = 131072;
constexpr int64_t kOrderC = 99;

// A dense int32 array [a, b, c]: its shape, or its pack along {1} or along {1, 2}.
struct Request {
  explicit Request(int64_t number)
      : a((2 + number % 16) * (number % 97 == 96 ? 64 : 1)),
        b(2 + number / 64),
        c(2 + number / 16 % 4),
        dim_count(number % 5 < 3 ? number % 5 : 0) {}

  [[nodiscard]] std::array<int64_t, 10> words() const {
    return {3, a, b, c, b * c, c, 1, kInt32, 1, kOrderC};
  }
  [[nodiscard]] Int64s dims() const {
    static constexpr std::array<int64_t, 2> kDims = {1, 2};
    return std::span(kDims).first(dim_count);
  }

  int64_t a;
  int64_t b;
  int64_t c;
  int64_t dim_count;
};

bool Equal(Int64s found, Int64s expected) { return std::ranges::equal(found, expected); }

bool IsPackOf(const Request& request, const TadRef& pack) {
  const auto [a, b, c, dim_count] = request;
  const int64_t per_plane = dim_count == 1 ? c : 1;
  if (pack.count() != a * per_plane || !Equal(pack.dims(), request.dims())) return false;
  const int64_t* offset = pack.offsets().data();
  for (int64_t plane = 0; plane < a; ++plane) {
    for (int64_t i = 0; i < per_plane; ++i) {
      if (*offset++ != plane * b * c + i) return false;
    }
  }
  return dim_count == 1 ? Equal(pack.shape().words(), {1, b, c, kInt32, c, kOrderC})
                        : Equal(pack.shape().words(), {2, b, c, c, 1, kInt32, 1, kOrderC});
}

}  // namespace

Answer::Answer(const Client& client, int64_t number) : number_(number) {
  const Request request(number);
  const std::array words = request.words();
  if (request.dim_count == 0) {
    shape_ = client.GetOrCreate(RawWords(words));
  } else {
    pack_ = client.GetOrCreateTad(RawWords(words), request.dims());
    shape_ = pack_.shape();
  }
}

bool Answer::right() const {
  if (!shape_) return true;
  const Request request(number_);
  return pack_ ? IsPackOf(request, pack_) : Equal(shape_.words(), request.words());
}

Answers Ask(const Client& client, int64_t first, int64_t count) {
  Answers answers;
  answers.reserve(count);
  for (int64_t i = 0; i < count; ++i) answers.emplace_back(client, first + i);
  return answers;
}

bool AllRight(std::span<const Answer> answers) {
  return !answers.empty() && std::ranges::all_of(answers, &Answer::right);
}

bool AllRightAndShared(std::span<const Answer> answers) {
  return AllRight(answers) && std::ranges::all_of(answers, &Answer::shared);
}

TadRef Table(const Client& client, uint64_t bytes, int64_t width) {
  const auto rows = static_cast<int64_t>(bytes / sizeof(int64_t));
  return client.GetOrCreateTad(Shape::Dense(DType::kFloat32, {rows, width}), {1});
}

}  // namespace shapecache::test
