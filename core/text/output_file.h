#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <string_view>

#include "core/os/unique_fd.h"

struct gzFile_s;

namespace shapecache::text {

// Writes a file atomically. The text goes to a draft, which is a temporary file in the same
// directory, and Commit renames that over the file. Without a Commit, the file is left as it was. A
// name that ends in .gz is gzipped. A pipe or a device is written to directly. Failures throw
// std::system_error.
class OutputFile {
 public:
  // `mode` applies only to a new file. An existing one keeps its permissions.
  explicit OutputFile(std::string path, mode_t mode = 0666);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void Write(std::string_view text);
  void Commit();

  // Follows any symbolic links, and returns the file that `path` names, even if it does not exist
  // yet.
  static std::string Target(const std::string& path);
  // Removes all drafts of `path`, such as those that killed writers have left behind.
  static void RemoveDrafts(const std::string& path);

 private:
  void OpenDraft(mode_t mode);
  void Check(bool succeeded) const;

  std::string path_;
  std::string draft_;  // The draft's path. Empty after Commit, and for a pipe or a device.
  internal::UniqueFd fd_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> stream_;
};

}  // namespace shapecache::text
