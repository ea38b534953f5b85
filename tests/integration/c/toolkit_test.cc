// Runs tests/data/cases/toolkit.txt through the C++ API and the C API.
#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <sstream>

#include <gmock/gmock.h>

#include "shapecache.h"
#include "tests/support/test_daemon.h"

namespace shapecache::test {
namespace {

using Integers = std::vector<int64_t>;
using Strings = std::vector<std::string>;

Strings Split(const std::string& text, const std::string& separator) {
  Strings parts;
  for (size_t start = 0, end = 0; end != std::string::npos; start = end + separator.size()) {
    end = text.find(separator, start);
    parts.push_back(text.substr(start, end - start));
  }
  return parts;
}

std::string Printed(std::span<const int64_t> values) {
  std::string text;
  for (const int64_t value : values) text += (text.empty() ? "" : ", ") + std::to_string(value);
  return "[" + text + "]";
}

// An operation and its arguments, which are counted from 1.
struct Step {
  [[nodiscard]] bool Is(std::string_view name) const { return parts[0] == name; }
  [[nodiscard]] bool Has(size_t i) const { return parts.at(i) != "_"; }
  [[nodiscard]] bool Says(size_t i, std::string_view word) const { return parts.at(i) == word; }
  [[nodiscard]] int64_t Number(size_t i) const { return std::stoll(parts.at(i)); }
  [[nodiscard]] Integers List(size_t i) const {
    Integers values;
    if (parts.at(i) == "[]" || !Has(i)) return values;
    for (const std::string& value : Split(parts[i].substr(1), ",")) {
      values.push_back(std::stoll(value));
    }
    return values;
  }

  Strings parts;
};

class Cpp {
 public:
  explicit Cpp(const TestDaemon& daemon) : client_(daemon.Connect()) {}

  [[nodiscard]] std::string Text() const { return shape_.ToString(); }

  // Returns what the step gives beside a shape.
  std::string Run(const Step& step) {
    const auto order = [&](size_t i) {
      return step.Has(i) ? std::optional(ParseOrder(step.parts[i])) : std::nullopt;
    };
    const auto bound = [&](size_t i) {
      return step.Has(i) ? std::optional(step.Number(i)) : std::nullopt;
    };
    const auto dtype = [&] { return ParseDType(step.parts[1]); };
    const auto strides = [&] { return step.Says(2, "dense") ? Strides::kDense : Strides::kKeep; };
    if (step.Is("dense")) return Set(Shape::Dense(dtype(), step.List(2), *order(3)));
    if (step.Is("strided")) {
      return Set(Shape::Strided(dtype(), step.List(2), step.List(3), order(4)));
    }
    if (step.Is("empty")) return Set(Shape::Empty(dtype(), step.List(2), *order(3)));
    if (step.Is("words")) return Set(Shape(RawWords(step.List(1))));
    if (step.Is("with_dtype")) return Set(shape_.WithDType(dtype(), strides()));
    if (step.Is("with_order")) return Set(shape_.WithOrder(*order(1), strides()));
    if (step.Is("with_flags")) return Set(shape_.WithFlags(step.Number(1)));
    if (step.Is("without_flags")) return Set(shape_.WithoutFlags(step.Number(1)));
    if (step.Is("sub_array")) return Set(shape_.SubArray(step.List(1)));
    if (step.Is("canonical")) return Set(shape_.Canonical());
    if (step.Is("permute")) return Set(shape_.Permute(step.List(1)));
    if (step.Is("broadcast_to")) return Set(shape_.BroadcastTo(step.List(1)));
    if (step.Is("broadcast_with")) {
      return Set(shape_.BroadcastWith(Shape::Dense(DType::kInt8, step.List(1))));
    }
    if (step.Is("squeeze")) {
      return Set(step.Has(1) ? shape_.Squeeze(step.List(1)) : shape_.Squeeze());
    }
    if (step.Is("expand_dims")) return Set(shape_.ExpandDims(step.List(1)));
    if (step.Is("reduced")) return Set(shape_.Reduced(step.List(1), step.Says(2, "keep")));
    if (step.Is("offset_of")) return "at " + std::to_string(shape_.OffsetOf(step.List(1)));
    if (step.Is("layout")) return "status " + std::to_string(CheckLayout(shape_));
    if (step.Is("padded")) {
      const auto [shape, length] = Shape::Padded(dtype(), step.List(2), step.List(3), *order(4));
      return Set(shape, "allocation " + std::to_string(length));
    }
    if (step.Is("slice")) {
      const auto [shape, offset] = shape_.Slice(step.Number(1), bound(2), bound(3), step.Number(4));
      return Set(shape, "offset " + std::to_string(offset));
    }
    if (step.Is("reshape")) {
      const auto [shape, needs_copy] = shape_.Reshape(step.List(1), order(2));
      return Set(shape, needs_copy ? "copy" : "view");
    }
    if (step.Is("intern")) return Intern();
    if (step.Is("tad")) return Tad(step.List(1), step.Says(2, "keep"));
    EXPECT_TRUE(step.Is("queries")) << step.parts[0];
    std::ostringstream out;
    out << std::boolalpha << shape_.rank() << ' ' << shape_.length() << ' '
        << shape_.allocation_length() << ' ' << shape_.is_empty() << ' ' << shape_.is_contiguous()
        << ' ' << CheckLayout(shape_) << ' ' << shape_.id();
    return out.str();
  }

 private:
  std::string Set(const Shape& shape, const std::string& note = "") {
    shape_ = shape;
    return note;
  }

  std::string Intern() {
    const ShapeRef handle = client_.GetOrCreateBatch(std::array{RawWords(shape_)}).at(0);
    EXPECT_TRUE(handle.is_shared());
    EXPECT_EQ(client_.Pin(shape_), handle);
    return Set(Shape(handle));
  }

  std::string Tad(const Integers& dims, bool keep) {
    const TadRef pack =
        client_.GetOrCreateTadBatch(std::array{TadRequest{shape_, dims, keep}}).at(0);
    EXPECT_TRUE(pack.is_shared());
    EXPECT_EQ(client_.PinTad(shape_, dims, keep), pack);
    return Set(Shape(pack.shape()), "of " + Printed(Shape(RawWords(pack.input_words())).extents()) +
                                        " at " + Printed(pack.offsets()) + " = " +
                                        Printed(pack.outer_extents()) + " by " +
                                        Printed(pack.outer_strides()));
  }

  Client client_;
  Shape shape_ = Shape::Scalar(DType::kBool);
};

class C {
 public:
  explicit C(const TestDaemon& daemon) : client_(nullptr, shapecache_disconnect) {
    const std::string directory = daemon.runtime_dir();
    const shapecache_options options = {.size = sizeof options,
                                        .runtime_dir = directory.c_str(),
                                        .deadline_ms = 60000,
                                        .strict = 1};
    shapecache_client* client = nullptr;
    Check(shapecache_connect(&options, &client, &error_));
    client_.reset(client);
  }

  std::string Text() {
    std::array<char, SHAPECACHE_TEXT_SIZE> text{};
    Check(shapecache_to_string(words_.data(), length_, text.data(), &error_));
    return text.data();
  }

  std::string Run(const Step& step) {
    int64_t* const words = words_.data();
    const auto order = [&](size_t i) { return step.Has(i) ? step.parts[i][0] : '\0'; };
    const auto dtype = [&] {
      int value = 0;
      Check(shapecache_parse_dtype(step.parts[1].c_str(), &value, &error_));
      return value;
    };
    // Calls a function that takes the first argument's list, and then `more`.
    const auto change = [&](auto function, auto... more) {
      const Integers list = step.List(1);
      const int64_t none = 0;
      return Check(function(words, &length_, list.empty() ? &none : list.data(), list.size(),
                            more..., &error_));
    };
    if (step.Is("dense") || step.Is("empty")) {
      const Integers extents = step.List(2);
      const auto build = step.Is("dense") ? shapecache_build_dense : shapecache_build_empty;
      return Check(
          build(dtype(), extents.data(), extents.size(), order(3), words, &length_, &error_));
    }
    if (step.Is("strided")) {
      return Check(shapecache_build_strided(dtype(), step.List(2).data(), step.List(3).data(),
                                            step.List(2).size(), order(4), words, &length_,
                                            &error_));
    }
    if (step.Is("words")) return Set(step.List(1));
    if (step.Is("with_dtype")) {
      return Check(shapecache_with_dtype(words, &length_, dtype(), step.Says(2, "dense"), &error_));
    }
    if (step.Is("with_order")) {
      return Check(
          shapecache_with_order(words, &length_, order(1), step.Says(2, "dense"), &error_));
    }
    if (step.Is("with_flags")) {
      return Check(shapecache_with_flags(words, &length_, step.Number(1), &error_));
    }
    if (step.Is("without_flags")) {
      return Check(shapecache_without_flags(words, &length_, step.Number(1), &error_));
    }
    if (step.Is("canonical")) return Check(shapecache_canonical(words, &length_, &error_));
    if (step.Is("sub_array")) return change(shapecache_sub_array);
    if (step.Is("permute")) return change(shapecache_permute);
    if (step.Is("broadcast_to")) return change(shapecache_broadcast_to);
    if (step.Is("expand_dims")) return change(shapecache_expand_dims);
    if (step.Is("reduced")) return change(shapecache_reduced, step.Says(2, "keep"));
    if (step.Is("squeeze")) {
      return step.Has(1) ? change(shapecache_squeeze)
                         : Check(shapecache_squeeze(words, &length_, nullptr, 0, &error_));
    }
    if (step.Is("broadcast_with")) {
      const Shape other = Shape::Dense(DType::kInt8, step.List(1));
      return Check(shapecache_broadcast_with(words, &length_, other.words().data(),
                                             other.words().size(), &error_));
    }
    if (step.Is("reshape")) {
      bool needs_copy = false;
      change(shapecache_reshape_words, order(2), &needs_copy);
      return needs_copy ? "copy" : "view";
    }
    int64_t result = 0;
    if (step.Is("padded")) {
      Check(shapecache_build_padded(dtype(), step.List(2).data(), step.List(3).data(),
                                    step.List(2).size(), order(4), words, &length_, &result,
                                    &error_));
      return "allocation " + std::to_string(result);
    }
    if (step.Is("slice")) {
      const bool forward = step.Number(4) > 0;
      const int64_t start = step.Has(2) ? step.Number(2) : forward ? INT64_MIN : INT64_MAX;
      const int64_t stop = step.Has(3) ? step.Number(3) : forward ? INT64_MAX : INT64_MIN;
      Check(shapecache_slice(words, &length_, step.Number(1), start, stop, step.Number(4), &result,
                             &error_));
      return "offset " + std::to_string(result);
    }
    if (step.Is("offset_of")) {
      Check(shapecache_offset_of(words, length_, step.List(1).data(), step.List(1).size(), &result,
                                 &error_));
      return "at " + std::to_string(result);
    }
    if (step.Is("layout")) {
      return "status " + std::to_string(shapecache_check_layout(words, length_));
    }
    if (step.Is("intern")) return Intern();
    if (step.Is("tad")) return Tad(step.List(1), step.Says(2, "keep"));
    EXPECT_TRUE(step.Is("queries")) << step.parts[0];
    const shapecache_description facts = Describe(words, length_);
    std::ostringstream out;
    out << std::boolalpha << facts.rank << ' ' << facts.length << ' ' << facts.allocation_length
        << ' ' << facts.is_empty << ' ' << facts.is_contiguous << ' '
        << shapecache_check_layout(words, length_) << ' ' << facts.id;
    return out.str();
  }

 private:
  std::string Check(shapecache_code code) {
    if (code != SHAPECACHE_OK) throw Error(static_cast<ErrorCode>(code), error_.message);
    return "";
  }

  std::string Set(std::span<const int64_t> words) {
    std::ranges::copy(words, words_.begin());
    length_ = words.size();
    return "";
  }

  std::string Set(const shapecache_shape* shape) {
    return Set({shapecache_shape_words(shape), shapecache_shape_word_count(shape)});
  }

  shapecache_description Describe(const int64_t* words, size_t length) {
    shapecache_description facts = {.size = sizeof facts};
    Check(shapecache_describe(words, length, &facts, &error_));
    return facts;
  }

  std::string Intern() {
    const shapecache_request request = {words_.data(), length_};
    shapecache_shape* shape = nullptr;
    const shapecache_shape* pin = nullptr;
    Check(shapecache_get_or_create_batch(client_.get(), &request, 1, &shape, &error_));
    Check(shapecache_pin(client_.get(), words_.data(), length_, &pin, &error_));
    EXPECT_TRUE(shapecache_shape_is_shared(shape));
    EXPECT_EQ(shapecache_shape_word_count(pin), length_);
    Set(shape);
    shapecache_shape_release(shape);
    return "";
  }

  std::string Tad(const Integers& dims, bool keep) {
    const shapecache_tad_request request = {words_.data(), length_, dims.data(), dims.size(), keep};
    shapecache_tad* pack = nullptr;
    Check(shapecache_get_or_create_tad_batch(client_.get(), &request, 1, &pack, &error_));
    EXPECT_TRUE(shapecache_tad_is_shared(pack));
    EXPECT_EQ(shapecache_tad_keep_dims(pack), keep);
    std::array<int64_t, SHAPECACHE_MAX_RANK> extents{};
    std::array<int64_t, SHAPECACHE_MAX_RANK> strides{};
    size_t count = 0;
    Check(shapecache_tad_outer_axes(pack, extents.data(), strides.data(), &count, &error_));
    const shapecache_description input =
        Describe(shapecache_tad_input_words(pack), shapecache_tad_input_word_count(pack));
    std::string note = "of " + Printed({input.extents, input.rank}) + " at " +
                       Printed({shapecache_tad_offsets(pack), shapecache_tad_count(pack)}) + " = " +
                       Printed({extents.data(), count}) + " by " + Printed({strides.data(), count});
    Set(shapecache_tad_shape(pack));
    shapecache_tad_release(pack);
    return note;
  }

  shapecache_error error_{};
  std::unique_ptr<shapecache_client, void (*)(shapecache_client*)> client_;
  std::array<int64_t, SHAPECACHE_MAX_WORDS> words_{};
  size_t length_ = 0;
};

template <typename Api>
std::string Outcome(Api& api, const std::string& steps) try {
  std::string notes;
  for (const std::string& step : Split(steps, " | ")) {
    const std::string note = api.Run({Split(step, " ")});
    if (!note.empty()) notes += "; " + note;
  }
  return api.Text() + notes;
} catch (const Error& error) {
  EXPECT_EQ(error.code(), ErrorCode::kInvalidArgument);
  return std::string("refused: ") + error.what();
}

template <typename Api>
void RunAllCases() {
  const std::string refused = "refused: ";
  const TestDaemon daemon;
  Api api(daemon);
  int count = 0;
  for (const std::string& line :
       Split(ReadFile(SHAPECACHE_SOURCE_DIR "/tests/data/cases/toolkit.txt"), "\n")) {
    if (line.empty() || line.starts_with('#')) continue;
    ++count;
    const Strings sides = Split(line, " => ");
    const std::string outcome = Outcome(api, sides[0]);
    if (sides.at(1).starts_with(refused) && outcome.starts_with(refused)) {
      EXPECT_THAT(outcome, testing::HasSubstr(sides[1].substr(refused.size()))) << sides[0];
    } else {
      EXPECT_EQ(outcome, sides[1]) << sides[0];
    }
  }
  EXPECT_GT(count, 0);
}

TEST(Toolkit, CppGivesTheAnswersOfAllLanguages) { RunAllCases<Cpp>(); }

TEST(Toolkit, CGivesTheAnswersOfAllLanguages) { RunAllCases<C>(); }

}  // namespace
}  // namespace shapecache::test
