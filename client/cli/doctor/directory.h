// What a worker finds in a runtime directory.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "client/cli/doctor/finding.h"

namespace shapecache::cli {

struct DirectoryReport {
  Finding finding;
  bool connects = false;  // A worker that gets this far tries no other directory.
};

// Connects to its client.sock, and says nothing there.
DirectoryReport ExamineDirectory(const std::string& directory);

// The runtime directories in which a daemon of this network namespace listens.
std::vector<std::string> DirectoriesWithDaemons();

// Such as "17420 (shapecache)".
std::string DescribeUser(uid_t uid);
std::string DescribeGroup(gid_t gid);

}  // namespace shapecache::cli
