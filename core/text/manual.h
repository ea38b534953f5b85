// Generates man pages and shell completions from a program's own definition of its flags.
#pragma once

#include <string>
#include <vector>

namespace shapecache::text {

struct Option {
  // The option's names, with their dashes. It is empty for a purely positional argument.
  std::vector<std::string> flags;
  // The option's name as a positional argument, or empty if it cannot be given as one.
  std::string argument;
  // The placeholder for the option's value, or empty if it takes none. FILE, PEM and DIR are
  // completed as paths, and "a|b" as one of those words.
  std::string value;
  std::string description;
  std::string default_value;
  std::string variable;  // The environment variable that also sets it, if there is one.
};

struct Command {
  std::string name;
  std::string summary;
  std::string details;  // Preformatted text, which is not wrapped again.
  std::vector<Option> options;
  std::vector<Command> commands;  // The subcommands, which must have none of their own.
};

// Returns the man page or the completion script. `format` is "man", "bash" or "zsh". Throws
// Error(kInvalidArgument) for any other.
std::string GenerateManual(const std::string& format, const Command& program);

}  // namespace shapecache::text
