#pragma once

#include <zlib.h>

#include <memory>
#include <string>
#include <string_view>

#include "core/os/unique_fd.h"

namespace shapecache::cli {

// A file that Commit replaces whole, and that is otherwise left as it was. A name that ends in .gz
// is gzipped. A pipe or a device is written to directly. Failures throw std::system_error.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void Write(std::string_view text);
  void Commit();

 private:
  void OpenDraft();
  void Check(bool succeeded) const;

  std::string path_;
  std::string draft_;  // Beside `path_`. Empty if there is none, or no longer.
  internal::UniqueFd fd_;
  std::unique_ptr<gzFile_s, decltype(&gzclose)> stream_{nullptr, gzclose};
};

}  // namespace shapecache::cli
