#include "tests/integration/cli/cli.h"

#include <algorithm>
#include <sstream>

#include <nlohmann/json.hpp>

namespace shapecache::test {
namespace {

using testing::AllOf;
using testing::Field;

nlohmann::json At(const CliRun& run, const std::string& pointer) {
  if (!nlohmann::json::accept(run.out)) throw std::runtime_error(testing::PrintToString(run));
  return nlohmann::json::parse(run.out).at(nlohmann::json::json_pointer(pointer));
}

}  // namespace

std::string CliRun::Json(const std::string& pointer) const { return At(*this, pointer).dump(); }
int64_t CliRun::Integer(const std::string& pointer) const { return At(*this, pointer); }
double CliRun::Real(const std::string& pointer) const { return At(*this, pointer); }
size_t CliRun::Size(const std::string& pointer) const { return At(*this, pointer).size(); }

void PrintTo(const CliRun& run, std::ostream* out) {
  *out << "status " << run.status << "\nout: " << run.out.substr(0, 4096) << "\nerr: " << run.err;
}

Arguments CliCommand(const TestDaemon& daemon, const Arguments& arguments) {
  Arguments command = {ProgramPath("shapecache"), "--runtime-dir", daemon.runtime_dir(),
                       "--timeout=60"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

CliRun Cli(const TestDaemon& daemon, const Arguments& arguments, const std::string& input) {
  return {RunProgram(CliCommand(daemon, arguments), {}, input)};
}

CliRun Cli(Arguments arguments, const std::vector<std::string>& environment) {
  arguments.insert(arguments.begin(), ProgramPath("shapecache"));
  return {RunProgram(arguments, environment)};
}

CliRun InShell(const std::string& script, const Arguments& command) {
  Arguments shell = {"bash", "-o", "pipefail", "-c", script, "bash"};
  shell.insert(shell.end(), command.begin(), command.end());
  return {RunProgram(shell)};
}

testing::Matcher<const CliRun&> Fails(int status, const std::string& cause) {
  return AllOf(Field("status", &CliRun::status, status),
               Field("err", &CliRun::err, testing::HasSubstr(cause)));
}

testing::Matcher<const CliRun&> Prints(const testing::Matcher<const std::string&>& out) {
  return AllOf(Field("status", &CliRun::status, 0), Field("err", &CliRun::err, ""),
               Field("out", &CliRun::out, out));
}

std::string TcpAddress(const TestDaemon& daemon) {
  const std::string log = daemon.log();
  const size_t start = log.find("127.0.0.1:");
  return log.substr(start, log.find_first_not_of("0123456789.:", start) - start);
}

std::string NumberedKeys(int count) {
  std::ostringstream keys;
  for (int i = 1; i <= count; ++i) keys << R"({"dtype":"int8","shape":[)" << i << ",2]}\n";
  return keys.str();
}

std::vector<std::string> SortedLines(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream in(text);
  for (std::string line; std::getline(in, line);) lines.push_back(line);
  std::ranges::sort(lines);
  return lines;
}

}  // namespace shapecache::test
