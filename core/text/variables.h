#pragma once

#include <string>
#include <vector>

namespace shapecache::text {

struct UnknownVariable {
  std::string name;
  std::string suggestion;  // A hint at a similar known name, from Suggestion. May be empty.
};

// The SHAPECACHE_ variables in the environment that neither the client library nor the ND4J agent
// reads, and that are not among `known`.
std::vector<UnknownVariable> UnknownVariables(std::vector<std::string> known);

}  // namespace shapecache::text
