// The man pages and completions that the programs print, in real groff, bash and zsh.
#include <fstream>
#include <regex>

#include "tests/integration/cli/cli.h"
#include "tests/support/harness.h"

namespace shapecache::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// What bash offers for the last of `words`.
Strings InBash(const Strings& words) {
  const CliRun run = InShell(R"(source <("$1" --generate bash); cd "$2"; shift 2
    COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); "_$1"; for word in "${COMPREPLY[@]}"; do echo "$word"; done)",
                             Strings{ProgramPath(words[0]), SHAPECACHE_SOURCE_DIR} + words);
  EXPECT_THAT(run, Prints(testing::_));
  return SortedLines(run.out);
}

// The line as it stands after a tab in an interactive zsh.
std::string InZsh(const std::string& line) {
  const TempDir dir;
  for (const std::string program : {"shapecache", "shapecached"}) {
    std::ofstream(dir.path() + "/_" + program)
        << RunProgram({ProgramPath(program), "--generate=zsh"}).out;
  }
  std::ofstream(dir.path() + "/.zshrc")
      << R"(fpath=($ZDOTDIR $fpath); autoload compinit; compinit -u -D
    finish() { print -rn -- $BUFFER >$ZDOTDIR/line; exit }; zle -N finish; bindkey '^T' finish; PS1='<prompt>')";
  const Finished zsh =
      RunProgram({"timeout", "60", "zsh", "-fc", R"(zmodload zsh/zpty; zpty shell zsh -di
    zpty -r shell out '*<prompt>*'; zpty -wn shell "$0"$'\t\C-T'; zpty -r shell)",
                  line},
                 {"ZDOTDIR=" + dir.path(), "TERM=xterm"});
  EXPECT_EQ(zsh.err, "");
  return ReadFile(dir.path() + "/line");
}

TEST(Completion, BashOffersCommandsOptionsAndValues) {
  EXPECT_THAT(InBash({"shapecache", "re"}), ElementsAre("replay", "reshape", "resize"));
  EXPECT_THAT(InBash({"shapecache", "--json", "clear", "--re"}), ElementsAre("--release"));
  EXPECT_THAT(InBash({"shapecache", "stats", "--"}),
              AllOf(Contains("--watch"), Not(Contains("--release"))));
  EXPECT_THAT(InBash({"shapecache", "dump", "--sort", "=", "si"}), ElementsAre("size"));
  EXPECT_THAT(InBash({"shapecache", "import", "READ"}), ElementsAre("README.md"));
  EXPECT_THAT(InBash({"shapecache", "--runtime-dir", "do"}), ElementsAre("docs"));
  EXPECT_THAT(InBash({"shapecache", "get", "--dims", ""}), IsEmpty());
  EXPECT_THAT(InBash({"shapecached", "--log-format", ""}), ElementsAre("json", "text"));
  EXPECT_THAT(InBash({"shapecached", "--te"}), IsEmpty());
}

TEST(Completion, ZshOffersCommandsOptionsAndValues) {
  EXPECT_EQ(InZsh("shapecache doc"), "shapecache doctor ");
  EXPECT_EQ(InZsh("shapecache --json clear --rel"), "shapecache --json clear --release ");
  EXPECT_EQ(InZsh("shapecache dump --sort=si"), "shapecache dump --sort=size ");
  EXPECT_EQ(InZsh("shapecache import /proc/cpuin"), "shapecache import /proc/cpuinfo ");
  EXPECT_EQ(InZsh("shapecached --log-format j"), "shapecached --log-format json ");
}

TEST(ManPage, RendersWithoutAWarningAndHasEveryFlagOfTheHelp) {
  const std::regex flag("--[a-z-]+");
  for (const Strings& help : {Strings{"shapecached"},
                              {"shapecache"},
                              {"shapecache", "clients"},
                              {"shapecache", "replay"}}) {
    const CliRun page = InShell(R"("$1" --generate man | groff -man -ww -Tascii -P-cbou -rHY=0)",
                                {ProgramPath(help[0])});
    ASSERT_THAT(page, Prints(HasSubstr("SYNOPSIS")));
    Strings command = help + Strings{"--help"};
    command[0] = ProgramPath(help[0]);
    const std::string text = RunProgram(command).out;
    ASSERT_THAT(text, HasSubstr("--runtime-dir"));
    for (std::sregex_iterator match(text.begin(), text.end(), flag), end; match != end; ++match) {
      EXPECT_THAT(page.out, HasSubstr(match->str()));
    }
  }
  EXPECT_THAT(Cli({"--generate", "fish"}), Fails(2, "man, bash or zsh"));
}

TEST(Suggestion, NamesTheCommandOrOptionThatWasMeant) {
  EXPECT_THAT(Cli({"stast"}), Fails(2, "there is no command \"stast\"; did you mean stats?"));
  EXPECT_THAT(Cli({"--json", "resise", "1GiB"}), Fails(2, "did you mean resize?"));
  EXPECT_THAT(Cli({"clear", "--relase"}), Fails(2, "did you mean --release?"));
  EXPECT_THAT(Cli({"frobnicate"}), AllOf(Fails(2, "frobnicate"), Not(Fails(2, "did you mean"))));
}

}  // namespace
}  // namespace shapecache::test
