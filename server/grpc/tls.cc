#include "server/grpc/tls.h"

#include <fstream>
#include <iterator>
#include <memory>
#include <system_error>

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "shapecache/error.h"

namespace shapecache::server {
namespace {

void Require(int result, const std::string& flag, const std::string& path, const char* content) {
  if (result == 1) return;
  const auto error = ERR_get_error();
  const char* reason = ERR_reason_error_string(error);
  const std::string cause = ERR_GET_LIB(error) == ERR_LIB_SYS || reason == nullptr
                                ? std::generic_category().message(ERR_GET_REASON(error))
                                : reason;
  throw Error(ErrorCode::kInvalidArgument,
              flag + ": cannot use " + path + " (" + cause + "): it must hold " + content);
}

std::string Read(const std::string& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace

TlsPems LoadTls(const TlsFiles& files) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> owner(SSL_CTX_new(TLS_server_method()),
                                                                SSL_CTX_free);
  SSL_CTX* const context = owner.get();
  if (context == nullptr) throw Error(ErrorCode::kUnavailable, "cannot set up OpenSSL");
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });  // No prompt.

  Require(SSL_CTX_use_certificate_chain_file(context, files.certificate.c_str()), "--tls-cert",
          files.certificate, "a PEM certificate chain");
  Require(SSL_CTX_use_PrivateKey_file(context, files.key.c_str(), SSL_FILETYPE_PEM) == 1
              ? SSL_CTX_check_private_key(context)
              : 0,
          "--tls-key", files.key, "the unencrypted PEM key of --tls-cert");
  Require(SSL_CTX_load_verify_locations(context, files.client_ca.c_str(), nullptr),
          "--tls-client-ca", files.client_ca, "PEM certificates");
  return {Read(files.certificate), Read(files.key), Read(files.client_ca)};
}

}  // namespace shapecache::server
