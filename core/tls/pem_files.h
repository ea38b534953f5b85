// Reads and checks the PEM files for TLS. Given bad ones, gRPC would start all the same, and then
// fail each connection without naming the cause.
//
// Each file is read once, so a pipe will do. One that is unusable, or larger than 4 MiB, throws
// Error(kInvalidArgument), with its flag, its path and the cause.
#pragma once

#include <string>

namespace shapecache::tls {

struct PemFile {
  std::string flag;  // The one that names it.
  std::string path;
};

// Returns the file's text, which has one or more certificates.
std::string LoadAuthorities(const PemFile& file);

// The text of a certificate chain, and of its private key.
struct Identity {
  std::string chain;
  std::string key;
};
Identity LoadIdentity(const PemFile& chain_file, const PemFile& key_file);

}  // namespace shapecache::tls
