// Any file is read to its end. Each line is a valid request that survives export and import, or an
// error that is safe to print.
#include <sys/mman.h>
#include <unistd.h>

#include <string>

#include "core/os/unique_fd.h"
#include "core/text/key_file.h"
#include "core/text/printable.h"
#include "tests/fuzz/require.h"

namespace shapecache::test {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const internal::UniqueFd file(memfd_create("keys", MFD_CLOEXEC));
  Require(write(file.get(), data, size) == static_cast<ssize_t>(size), "the input is written");

  text::KeyFileReader reader("/proc/self/fd/" + std::to_string(file.get()));
  uint64_t last_number = 0;
  while (const std::optional<text::KeyLine> line = reader.Next()) {
    Require(line->number > last_number, "line numbers grow");
    last_number = line->number;
    if (line->ok()) {
      const internal::Key key = line->request.key();
      Require(text::ParseKeyLine(text::FormatKeyLine(key)) == text::Request::From(key),
              "export and import lose nothing");
    } else {
      Require(text::Printable(line->error) == line->error, "an error is safe to print");
    }
  }
  Require(reader.bytes_read() <= size && reader.total_bytes() == size, "progress is in range");
  return 0;
}

}  // namespace shapecache::test
