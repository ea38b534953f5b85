#pragma once

#include <string>

#include "shapecache/error.h"

namespace shapecache::test {

// The message of the invalid-argument error that `call` throws.
template <typename Call>
std::string Refusal(Call call) {
  try {
    static_cast<void>(call());
  } catch (const Error& error) {
    return error.code() == ErrorCode::kInvalidArgument ? error.what() : "(another error code)";
  }
  return "(not refused)";
}

}  // namespace shapecache::test

// A macro, so that `expression` is evaluated inside the try and failures name the caller's line.
#define EXPECT_REFUSED(expression, cause) \
  EXPECT_THAT(::shapecache::test::Refusal([&] { return expression; }), ::testing::HasSubstr(cause))
