// The checks by which `doctor` learns what a worker would find in a runtime directory.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "client/cli/doctor/finding.h"

namespace shapecache::cli {

struct DirectoryReport {
  Finding finding;
  // Whether the connection succeeded. If so, a worker would try no other directory.
  bool connects = false;
};

// Tries to connect to the directory's client.sock, and sends nothing.
DirectoryReport ExamineDirectory(const std::string& directory);

// Returns the runtime directories in which a daemon of this network namespace is listening.
std::vector<std::string> DirectoriesWithDaemons();

// These return the number and, if it has one, the name, such as "17420 (shapecache)".
std::string DescribeUser(uid_t uid);
std::string DescribeGroup(gid_t gid);

}  // namespace shapecache::cli
