// Reads and checks the PEM files for TLS. Given bad ones, gRPC would start all the same, and then
// fail each connection without naming the cause. Problems that only a handshake reveals are not
// checked: a curve that gRPC does not offer, a weak authority, or a certificate that has expired.
//
// Each call reads its files only once, so they may be pipes. If a file is unusable or larger than 4
// MiB, the call throws Error(kInvalidArgument), which names the flag, the path and the cause. The
// results are PEM text that is encoded again from what was checked, because gRPC reads fewer forms
// than OpenSSL does.
#pragma once

#include <string>

namespace shapecache::tls {

struct PemFile {
  std::string flag;  // The option that gave the path, for error messages.
  std::string path;
};

// Returns the certificates of the authorities in `file`, with their trust settings. The file must
// have at least one.
std::string LoadAuthorities(const PemFile& file);

// A certificate chain and its private key. One file may have both.
struct Identity {
  std::string chain;
  std::string key;
};
Identity LoadIdentity(const PemFile& chain_file, const PemFile& key_file);

}  // namespace shapecache::tls
