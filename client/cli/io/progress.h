#pragma once

#include <chrono>
#include <string_view>

namespace shapecache::cli {

// Shows a status line on standard error, but only if that is a terminal and the work takes a while.
// The destructor erases the line.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { Erase(); }

  // Redraws at most ten times a second.
  void Show(std::string_view status);
  // Call before printing anything else.
  void Erase();

 private:
  const bool terminal_;
  bool visible_ = false;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace shapecache::cli
