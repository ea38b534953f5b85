#include "core/text/manual.h"

#include <algorithm>
#include <string_view>

#include "core/shape/refuse.h"
#include "core/text/join.h"

namespace shapecache::text {
namespace {

using internal::Concat;

// Puts a backslash before each of the `special` characters.
std::string Escape(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string Replace(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

bool TakesFile(const Option& option) { return option.value == "FILE" || option.value == "PEM"; }
bool TakesDirectory(const Option& option) { return option.value == "DIR"; }

// The words that the option takes, with spaces between them, if it takes no others.
std::string ChoicesOf(const Option& option) {
  const bool words =
      !option.value.empty() &&
      option.value.find_first_not_of("abcdefghijklmnopqrstuvwxyz|") == std::string::npos;
  return words ? Replace(option.value, "|", " ") : "";
}

// Text that may begin a line, and that can be pasted into a shell from the printed page.
std::string Roff(std::string_view text) {
  const std::string plain = Replace(Replace(Escape(text, "\\-"), "'", "\\(aq"), "`", "\\(ga");
  return "\\&" + Replace(plain, "\n.", "\n\\&.");
}

std::string ManOption(const Option& option) {
  std::vector<std::string> names = option.flags;
  if (!option.argument.empty()) names.insert(names.begin(), option.argument);
  std::string text = option.description + ".";
  if (!option.default_value.empty()) text += " Default: " + option.default_value + ".";
  if (!option.variable.empty()) text += " Variable: " + option.variable + ".";
  return Concat(".TP\n\\fB", Roff(Join(names, ", ")), "\\fR",
                option.value.empty() ? "" : " \\fI" + Roff(option.value) + "\\fR", "\n", Roff(text),
                "\n");
}

std::string ManDetails(const Command& command) {
  return command.details.empty() ? "" : ".PP\n.nf\n" + Roff(command.details) + "\n.fi\n";
}

std::string ManPage(const Command& program) {
  std::string page =
      Concat(".TH ", program.name, " 1 \"\" \"shapecache " SHAPECACHE_VERSION "\"\n.SH NAME\n",
             program.name, " \\- ", Roff(program.summary), "\n.SH SYNOPSIS\n.B ", program.name,
             "\n", program.commands.empty() ? "" : "COMMAND ", "[OPTIONS]\n");
  if (!program.details.empty()) page += ".SH DESCRIPTION\n" + ManDetails(program);
  page += ".SH OPTIONS\n";
  for (const Option& option : program.options) page += ManOption(option);
  if (!program.commands.empty()) page += ".SH COMMANDS\n";
  for (const Command& command : program.commands) {
    page += Concat(".SS ", command.name, "\n", Roff(command.summary), ".\n");
    for (const Option& option : command.options) {
      const bool common = !option.flags.empty() &&
                          std::ranges::count(program.options, option.flags, &Option::flags) > 0;
      if (!common) page += ManOption(option);
    }
    page += ManDetails(command);
  }
  return page;
}

// Arguments for compgen. Empty if nothing can be offered.
std::string BashValues(const Option& option) {
  if (TakesFile(option)) return "-f";
  if (TakesDirectory(option)) return "-d";
  return ChoicesOf(option).empty() ? "" : "-W '" + ChoicesOf(option) + "'";
}

// The patterns of a `case` on "COMMAND PREVIOUS CURRENT", each of which chooses what to offer.
std::string BashCases(const Command& command, const std::string& name) {
  std::string cases;
  std::vector<std::string> flags;
  std::string operands;
  for (const Option& option : command.options) {
    if (!option.argument.empty()) operands = BashValues(option);
    for (const std::string& flag : option.flags) {
      flags.push_back(flag);
      if (option.value.empty()) continue;
      cases += Concat("    '", name, " ", flag, " '*) offer=(", BashValues(option), ") ;;\n");
    }
  }
  std::vector<std::string> commands;
  commands.reserve(command.commands.size());
  for (const Command& sub : command.commands) commands.push_back(sub.name);
  if (!commands.empty()) operands = "-W '" + Join(commands, " ") + "'";
  return Concat(cases, "    '", name, " '*' -'*) offer=(-W '", Join(flags, " "), "') ;;\n    '",
                name, " '*) offer=(", operands, ") ;;\n");
}

std::string BashCompletion(const Command& program) {
  std::string cases = BashCases(program, "");
  std::string names;
  for (const Command& command : program.commands) {
    cases += BashCases(command, command.name);
    names += " " + command.name;
  }
  const std::string script =
      R"(# Completion of @PROGRAM for bash, made by `@PROGRAM --generate bash`.
_@PROGRAM() {
  local word command='' offer=() current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
  # Bash splits --flag=value into three words.
  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
  [[ $current == = ]] && current=''
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ -z $command && '@COMMANDS ' == *" $word "* ]] && command=$word
  done
  case "$command $previous $current" in
@CASES  esac
  COMPREPLY=()
  ((${#offer[@]} == 0)) || mapfile -t COMPREPLY < <(compgen "${offer[@]}" -- "$current")
  [[ ${offer[0]-} != -[fd] ]] || compopt -o filenames 2>/dev/null || true
}
complete -F _@PROGRAM @PROGRAM
)";
  return Replace(Replace(Replace(script, "@PROGRAM", program.name), "@COMMANDS", names), "@CASES",
                 cases);
}

std::string ZshQuote(const std::string& text) { return "'" + Replace(text, "'", "'\\''") + "'"; }

std::string ZshValues(const Option& option) {
  if (TakesFile(option)) return "_files";
  if (TakesDirectory(option)) return "_files -/";
  return ChoicesOf(option).empty() ? " " : "(" + ChoicesOf(option) + ")";
}

// A call of _arguments, to which more may be added.
std::string ZshArguments(const Command& command) {
  std::string call = "_arguments -C";
  std::string operands;
  for (const Option& option : command.options) {
    const std::string value = ":" + Escape(option.value, ":") + ":" + ZshValues(option);
    if (!option.argument.empty()) operands = " \\\n    " + ZshQuote("*" + value);
    for (const std::string& flag : option.flags) {
      const bool joins = !option.value.empty() && flag.starts_with("--");
      call += " \\\n    " +
              ZshQuote(Concat(flag, joins ? "=" : "", "[", Escape(option.description, "[]:\\"), "]",
                              option.value.empty() ? "" : value));
    }
  }
  return call + operands;
}

std::string ZshCompletion(const Command& program) {
  std::string script =
      Concat("#compdef ", program.name, "\n# Made by `", program.name,
             " --generate zsh`.\nlocal curcontext=$curcontext state state_descr line\n"
             "local -A opt_args\n",
             ZshArguments(program));
  if (program.commands.empty()) return script + "\n";
  script += " \\\n    '1: :->command' '*:: :->rest' && return\nlocal commands=(\n";
  for (const Command& command : program.commands) {
    script += "  " + ZshQuote(command.name + ":" + command.summary) + "\n";
  }
  script += ")\ncase $state:$words[1] in\n  command:*) _describe command commands ;;\n";
  for (const Command& command : program.commands) {
    script += Concat("  rest:", command.name, ") ", ZshArguments(command), " ;;\n");
  }
  return script + "esac\n";
}

}  // namespace

std::string GenerateManual(const std::string& format, const Command& program) {
  if (format == "man") return ManPage(program);
  if (format == "bash") return BashCompletion(program);
  if (format == "zsh") return ZshCompletion(program);
  internal::Refuse("--generate: expected man, bash or zsh, not ", internal::Quoted{format});
}

}  // namespace shapecache::text
