// Man pages and shells' completions, made from a program's own definition of its flags.
#pragma once

#include <string>
#include <vector>

namespace shapecache::text {

struct Option {
  std::vector<std::string> flags;  // With their dashes. None for a positional argument.
  std::string argument;            // The name of the positional argument that it also is, if any.
  // Empty for a switch. FILE, PEM and DIR are completed as paths, and "a|b" as one of those words.
  std::string value;
  std::string description;
  std::string default_value;
  std::string variable;
};

struct Command {
  std::string name;
  std::string summary;
  std::string details;  // Laid out already.
  std::vector<Option> options;
  std::vector<Command> commands;  // They have none of their own.
};

// `format` is "man", "bash" or "zsh". Throws Error(kInvalidArgument) for any other.
std::string Generate(const std::string& format, const Command& program);

}  // namespace shapecache::text
