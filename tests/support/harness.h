// Ways to reach and start a daemon that need no gRPC.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "core/os/unique_fd.h"
#include "tests/support/test_daemon.h"

namespace shapecache::test {

using Strings = std::vector<std::string>;

inline const DaemonOptions kWithMetrics{.metrics_listen = "127.0.0.1:0"};

// The ports that a daemon's log names.
int MetricsPort(const std::string& log);
int GrpcPort(const std::string& log);

// These throw if they cannot connect.
internal::UniqueFd ConnectUnix(const std::string& path);
internal::UniqueFd ConnectLoopback(int port);

void Send(const internal::UniqueFd& socket, const std::string& bytes);
// Returns once the peer has closed the connection.
std::string ReadToEnd(const internal::UniqueFd& socket);

// The whole response of the daemon's HTTP server.
std::string HttpGet(int port, const std::string& path);
std::string ScrapeText(const TestDaemon& daemon);
// From a sample's name, with its labels as they are printed, to its value.
std::map<std::string, double> Scrape(const TestDaemon& daemon);

// Nobody on the machine needs to have these ids.
struct User {
  uid_t uid = 0;
  gid_t extra_group = 0;  // The primary group has the number of `uid`.
};

inline constexpr gid_t kGroup = 61000;
inline constexpr User kOwner{.uid = 61001, .extra_group = kGroup};
inline constexpr User kMember{.uid = 61002, .extra_group = kGroup};
inline constexpr User kOutsider{.uid = 61003, .extra_group = 61003};

// The command that runs the rest of a command line as `user`. Needs root.
Strings As(const User& user);

// Lets every user reach the daemon's runtime directory.
void OpenPathTo(const TestDaemon& daemon);

[[nodiscard]] bool Installed(const std::string& program);

Strings operator+(Strings first, const Strings& second);

}  // namespace shapecache::test
