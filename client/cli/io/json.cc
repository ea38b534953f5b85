#include "client/cli/io/json.h"

#include <algorithm>
#include <string_view>

#include "client/cli/io/output.h"

namespace shapecache::cli {
namespace {

std::string Dump(const Json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace

void PrintJson(const Json& object) { Print("{}\n", Dump(object)); }

void PrintJson(Json object, const std::string& list_name, size_t size,
               const std::function<Json(size_t)>& element) {
  constexpr size_t kPage = 1024;
  constexpr std::string_view kEnd = "]}";
  object[list_name] = Json::array();
  const std::string frame = Dump(object);
  Write(frame.substr(0, frame.size() - kEnd.size()));
  for (size_t first = 0; first < size; first += kPage) {
    Json page = Json::array();
    for (size_t i = first; i < std::min(first + kPage, size); ++i) page.push_back(element(i));
    const std::string text = Dump(page);
    Print("{}{}", first == 0 ? "" : ",", text.substr(1, text.size() - 2));
  }
  Print("{}\n", kEnd);
}

}  // namespace shapecache::cli
