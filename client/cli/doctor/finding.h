#pragma once

#include <string>

namespace shapecache::cli {

// The result of one of `doctor`'s checks.
struct Finding {
  enum class Verdict { kOk, kNote, kFault };

  Verdict verdict = Verdict::kOk;
  std::string topic;
  std::string text;
  std::string remedy;  // Every fault has one.
};

}  // namespace shapecache::cli
