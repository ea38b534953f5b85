// Prints the output of --json, which is one object on one line. It is pure ASCII, so users' text
// cannot reach a terminal as control characters.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include <nlohmann/json.hpp>

namespace shapecache::cli {

using Json = nlohmann::ordered_json;

template <typename T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

void PrintJson(const Json& object);

// Prints `object` with one more field, `list_name`: the list of element(0) to element(size - 1).
// The elements are made as they are printed, so even millions of them take little memory.
void PrintJson(Json object, const std::string& list_name, size_t size,
               const std::function<Json(size_t)>& element);

}  // namespace shapecache::cli
