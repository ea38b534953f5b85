#include "client/cli/rpc/tls.h"

#include <cerrno>
#include <fstream>
#include <memory>
#include <sstream>
#include <system_error>

#include <openssl/pem.h>

#include "core/shape/refuse.h"

namespace shapecache::cli {
namespace {

using internal::Refuse;

std::string Read(const std::string& path) {
  std::ifstream file(path);
  if (!file) Refuse("cannot read ", path, ": ", std::generic_category().message(errno));
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

// Null unless `pem` has such an object, with no password.
template <typename T>
std::unique_ptr<T, void (*)(T*)> Parse(const std::string& pem,
                                       T* (*read)(BIO*, T**, pem_password_cb*, void*),
                                       void (*release)(T*)) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> input(BIO_new_mem_buf(pem.c_str(), -1), BIO_free);
  return {read(
              input.get(), nullptr, [](char*, int, int, void*) { return 0; }, nullptr),
          release};
}

auto RequireCertificate(const std::string& pem, const char* option, const std::string& path) {
  auto certificate = Parse(pem, PEM_read_bio_X509_AUX, X509_free);
  if (!certificate) Refuse(option, ": ", path, " is not a PEM file with a certificate");
  return certificate;
}

}  // namespace

TlsPems LoadTls(const Endpoint& endpoint) {
  TlsPems pems;
  if (!endpoint.tls_ca.empty()) {
    pems.authority = Read(endpoint.tls_ca);
    RequireCertificate(pems.authority, "--tls-ca", endpoint.tls_ca);
  }
  if (endpoint.tls_cert.empty()) return pems;
  pems.certificate = Read(endpoint.tls_cert);
  pems.key = Read(endpoint.tls_key);
  const auto certificate = RequireCertificate(pems.certificate, "--tls-cert", endpoint.tls_cert);
  const auto key = Parse(pems.key, PEM_read_bio_PrivateKey, EVP_PKEY_free);
  if (!key) {
    Refuse("--tls-key: ", endpoint.tls_key, " is not a PEM file with an unencrypted private key");
  }
  if (X509_check_private_key(certificate.get(), key.get()) != 1) {
    Refuse("--tls-key: ", endpoint.tls_key, " is not the key of ", endpoint.tls_cert);
  }
  return pems;
}

}  // namespace shapecache::cli
