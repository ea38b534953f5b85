// Converts a CLI11 parser to the Command of manual.h. Include this only in files that define a
// program's flags, so that no others have to compile CLI11.
#pragma once

#include <string>

#include <CLI/CLI.hpp>

#include "core/text/manual.h"

namespace shapecache::text {

// Describes `app` and its subcommands. Like --help, it leaves out hidden options.
inline Command DescribeCommand(const CLI::App& app) {
  Command command{app.get_name(), app.get_description(), app.get_footer()};
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_group().empty()) continue;
    Option& described = command.options.emplace_back(
        Option{.argument = option->get_positional() ? option->get_name(true) : "",
               .value = option->get_items_expected_max() == 0 ? "" : option->get_type_name(),
               .description = option->get_description(),
               .default_value = option->get_default_str(),
               .variable = option->get_envname()});
    for (const std::string& name : option->get_snames()) described.flags.push_back("-" + name);
    for (const std::string& name : option->get_lnames()) described.flags.push_back("--" + name);
  }
  for (const CLI::App* sub : app.get_subcommands({})) {
    command.commands.push_back(DescribeCommand(*sub));
  }
  return command;
}

}  // namespace shapecache::text
