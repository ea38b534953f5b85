// Reads and checks the PEM files for TLS. Given bad ones, gRPC would start all the same, and then
// fail each connection without naming the cause. What only a handshake shows is not checked: a
// curve that gRPC does not offer, a weak authority, or a certificate that has expired.
//
// Each call reads its files once, so a pipe will do. A file that is unusable, or larger than 4 MiB,
// throws Error(kInvalidArgument), with its flag, its path and the cause. The results are PEM text
// that is written anew from what was checked, since gRPC reads fewer forms than OpenSSL does.
#pragma once

#include <string>

namespace shapecache::tls {

struct PemFile {
  std::string flag;  // The option that gave the path, for error messages.
  std::string path;
};

// One or more certificates, with their trust settings.
std::string LoadAuthorities(const PemFile& file);

// A certificate chain and its private key. One file may have both.
struct Identity {
  std::string chain;
  std::string key;
};
Identity LoadIdentity(const PemFile& chain_file, const PemFile& key_file);

}  // namespace shapecache::tls
