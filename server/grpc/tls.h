#pragma once

#include <string>

namespace shapecache::server {

// The PEM files for mutual TLS: all three, or none.
struct TlsFiles {
  std::string certificate;
  std::string key;
  std::string client_ca;

  [[nodiscard]] bool enabled() const { return !certificate.empty(); }
};

// What those files hold.
struct TlsPems {
  std::string certificate;
  std::string key;
  std::string client_ca;
};

// Throws Error(kInvalidArgument), with the file and the cause, unless a server can use them. Given
// bad ones, gRPC would start all the same and then ignore its connections.
TlsPems LoadTls(const TlsFiles& files);

}  // namespace shapecache::server
