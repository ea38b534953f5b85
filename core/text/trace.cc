#include "core/text/trace.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <numeric>
#include <span>
#include <utility>

#include "core/shape/refuse.h"
#include "core/text/input_file.h"
#include "core/text/key_file.h"
#include "core/text/printable.h"

namespace shapecache::text {
namespace {

using internal::Refuse;

std::string_view WithoutSuffixes(std::string_view path) {
  for (const std::string_view suffix : {".gz", ".jsonl", ".keys"}) {
    if (path.ends_with(suffix)) path.remove_suffix(suffix.size());
  }
  return path;
}

// `key_lines` has the line of each key, ascending.
std::vector<uint32_t> LoadOrder(const std::string& path, const std::vector<uint64_t>& key_lines) {
  InputFile file(path);
  std::vector<uint32_t> order;
  bool whole = true;
  try {
    std::array<uint32_t, 1024> lines{};
    while (const size_t bytes = file.Read({reinterpret_cast<char*>(lines.data()), sizeof lines})) {
      for (const uint32_t line : std::span(lines).first(bytes / sizeof(uint32_t))) {
        const auto key = std::ranges::lower_bound(key_lines, line);
        if (key == key_lines.end() || *key != line) {
          Refuse("request ", order.size(), " names line ", line, " (from 0), which has no key");
        }
        order.push_back(static_cast<uint32_t>(key - key_lines.begin()));
      }
      whole = bytes % sizeof(uint32_t) == 0;
    }
    if (!whole) Refuse("the length is not a multiple of 4 bytes");
  } catch (const Error& error) {
    Refuse(Printable(path), ": ", error.what());
  }
  return order;
}

}  // namespace

Trace LoadTrace(const std::string& path) {
  const std::string stem(WithoutSuffixes(path));
  Trace trace{.name = std::filesystem::path(stem).filename()};
  std::vector<uint64_t> key_lines;
  KeyFileReader reader(path);
  while (std::optional<KeyLine> line = reader.Next()) {
    if (!line->ok()) Refuse(Printable(path), ": line ", line->number, ": ", line->error);
    trace.keys.push_back(std::move(line->request));
    key_lines.push_back(line->number - 1);
  }
  for (const char* suffix : {".order.u32.gz", ".order.u32"}) {
    if (std::error_code ignored; std::filesystem::exists(stem + suffix, ignored)) {
      trace.order = LoadOrder(stem + suffix, key_lines);
      return trace;
    }
  }
  trace.order.resize(trace.keys.size());
  std::iota(trace.order.begin(), trace.order.end(), 0);
  return trace;
}

}  // namespace shapecache::text
