#include "tests/support/harness.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <sstream>
#include <stdexcept>

#include "core/os/unix_socket.h"

namespace shapecache::test {
namespace {

using internal::UniqueFd;

int PortAfter(const std::string& log, const std::string& lead) {
  const size_t start = log.find(lead);
  if (start == std::string::npos) throw std::runtime_error("no \"" + lead + "\" in:\n" + log);
  return std::stoi(log.substr(log.find(':', start + lead.size()) + 1));
}

}  // namespace

int MetricsPort(const std::string& log) { return PortAfter(log, "serving metrics on http://"); }

int GrpcPort(const std::string& log) { return PortAfter(log, "serving gRPC on "); }

UniqueFd ConnectUnix(const std::string& path) {
  UniqueFd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!internal::ConnectToPath(fd.get(), path)) internal::ThrowErrno("connect");
  return fd;
}

UniqueFd ConnectLoopback(int port) {
  UniqueFd fd(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (connect(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0) {
    internal::ThrowErrno("connect");
  }
  return fd;
}

void Send(const UniqueFd& socket, const std::string& bytes) {
  if (send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) != std::ssize(bytes)) {
    internal::ThrowErrno("send");
  }
}

std::string ReadToEnd(const UniqueFd& socket) {
  std::string bytes;
  std::array<char, 4096> buffer{};
  for (ssize_t size = 0; (size = read(socket.get(), buffer.data(), buffer.size())) > 0;) {
    bytes.append(buffer.data(), size);
  }
  return bytes;
}

std::string HttpGet(int port, const std::string& path) {
  const UniqueFd socket = ConnectLoopback(port);
  Send(socket, "GET " + path + " HTTP/1.0\r\n\r\n");
  return ReadToEnd(socket);
}

std::string ScrapeText(const TestDaemon& daemon) {
  const std::string response = HttpGet(MetricsPort(daemon.log()), "/metrics");
  if (!response.starts_with("HTTP/1.1 200")) throw std::runtime_error("scrape: " + response);
  return response.substr(response.find("\r\n\r\n") + 4);
}

std::map<std::string, double> Scrape(const TestDaemon& daemon) {
  std::map<std::string, double> samples;
  std::istringstream text(ScrapeText(daemon));
  for (std::string line; getline(text, line);) {
    if (line.starts_with("#")) continue;
    const size_t space = line.rfind(' ');
    samples[line.substr(0, space)] = std::stod(line.substr(space));
  }
  return samples;
}

Strings As(const User& user) {
  return {"setpriv", "--pdeathsig=KILL", "--reuid=" + std::to_string(user.uid),
          "--regid=" + std::to_string(user.uid), "--groups=" + std::to_string(user.extra_group)};
}

void OpenPathTo(const TestDaemon& daemon) {
  namespace fs = std::filesystem;
  fs::permissions(fs::path(daemon.runtime_dir()).parent_path(), static_cast<fs::perms>(0755));
}

bool Installed(const std::string& program) {
  return RunProgram({"sh", "-c", "command -v " + program}).status == 0;
}

Strings operator+(Strings first, const Strings& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace shapecache::test
