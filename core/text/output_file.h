#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <string_view>

#include "core/os/unique_fd.h"

struct gzFile_s;

namespace shapecache::text {

// A file that Commit replaces whole, and that is otherwise left as it was. A name that ends in .gz
// is gzipped. A pipe or a device is written to directly. Failures throw std::system_error.
class OutputFile {
 public:
  // `mode` is for a file that does not exist yet.
  explicit OutputFile(std::string path, mode_t mode = 0666);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void Write(std::string_view text);
  void Commit();

  // The file that `path` names through any symbolic links, also if it does not exist yet.
  static std::string Target(const std::string& path);
  // Removes the drafts that writers of `path` have left behind by being killed.
  static void RemoveDrafts(const std::string& path);

 private:
  void OpenDraft(mode_t mode);
  void Check(bool succeeded) const;

  std::string path_;
  std::string draft_;  // Beside `path_`. Empty if there is none, or no longer.
  internal::UniqueFd fd_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> stream_;
};

}  // namespace shapecache::text
