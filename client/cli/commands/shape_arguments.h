// The arguments that name a shape or a TAD pack.
#pragma once

#include <optional>
#include <string>

#include "core/text/request.h"

namespace shapecache::cli {

// The arguments as the user typed them, before parsing.
struct ShapeArguments {
  std::optional<std::string> shape;  // In any form that text::ParseShape reads.
  std::optional<std::string> words;
  std::optional<std::string> dtype;
  std::optional<std::string> strides;
  std::optional<std::string> order;
  std::optional<std::string> dims;
  bool keep_dims = false;
};

// Returns a valid request with normalised dims, or throws Error(kInvalidArgument).
text::Request ParseRequest(const ShapeArguments& arguments);

// Returns false if the shape's order was not given, and has to be inferred from --strides.
bool StatesOrder(const ShapeArguments& arguments);

}  // namespace shapecache::cli
