#pragma once

#include <unistd.h>

#include <string>
#include <vector>

namespace shapecache::cli {

// Replaces this process with a program, which is looked for on PATH unless its name has a slash.
// Returns only if that fails, with errno set.
inline void Exec(std::vector<std::string> command) {
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (std::string& argument : command) argv.push_back(argument.data());
  argv.push_back(nullptr);
  execvp(argv[0], argv.data());
}

}  // namespace shapecache::cli
