#include "core/tls/pem_files.h"

#include <cerrno>
#include <cstddef>
#include <fstream>
#include <memory>
#include <new>
#include <span>
#include <system_error>
#include <vector>

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include "core/shape/refuse.h"
#include "shapecache/error.h"

namespace shapecache::tls {
namespace {

constexpr size_t kMostBytes = size_t{4} << 20;

template <auto kFree>
struct Free {
  void operator()(auto* object) const { kFree(object); }
};
template <typename T, auto kFree>
using Owned = std::unique_ptr<T, Free<kFree>>;
using Certificate = Owned<X509, X509_free>;

[[noreturn]] void Reject(const PemFile& file, const std::string& cause) {
  ERR_clear_error();
  internal::Refuse(file.flag, ": cannot use ", file.path, ": ", cause);
}

std::string Read(const PemFile& file) {
  std::string text(kMostBytes + 1, '\0');
  std::ifstream input(file.path);
  if (input.read(text.data(), std::ssize(text))) Reject(file, "it is larger than 4 MiB");
  if (!input.eof()) Reject(file, std::generic_category().message(errno));
  if (input.gcount() == 0) Reject(file, "it is empty");
  return text.substr(0, input.gcount());
}

Owned<BIO, BIO_free> StreamOf(const std::string& pem) {
  return Owned<BIO, BIO_free>(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
}

// Keeps OpenSSL from asking on the terminal.
int NoPassword(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) { return 0; }

std::vector<Certificate> CertificatesIn(const std::string& pem, const PemFile& file) {
  const auto stream = StreamOf(pem);
  std::vector<Certificate> found;
  while (X509* next = PEM_read_bio_X509_AUX(stream.get(), nullptr, NoPassword, nullptr)) {
    found.emplace_back(next);
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    Reject(file, found.empty()
                     ? "it is damaged"
                     : internal::Concat("it is damaged after certificate ", found.size()));
  }
  if (found.empty()) Reject(file, "it is not a PEM file with a certificate");
  ERR_clear_error();
  return found;
}

// The system's policy refuses short keys and weak digests.
void RequireStrength(const std::vector<Certificate>& chain, const PemFile& file) {
  const Owned<SSL_CTX, SSL_CTX_free> context(SSL_CTX_new(TLS_method()));
  if (!context) throw Error(ErrorCode::kUnavailable, "cannot set up OpenSSL");
  bool accepted = SSL_CTX_use_certificate(context.get(), chain.front().get()) == 1;
  for (const Certificate& issuer : std::span(chain).subspan(1)) {
    accepted = accepted && SSL_CTX_add1_chain_cert(context.get(), issuer.get()) == 1;
  }
  if (accepted) return;
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  Reject(file, internal::Concat("OpenSSL refuses it (", reason == nullptr ? "no reason" : reason,
                                "): issue it anew, with a stronger key and digest"));
}

// `write` puts PEM blocks into a stream, and returns 1 if it has succeeded.
std::string PemFrom(const auto& write) {
  const Owned<BIO, BIO_free> stream(BIO_new(BIO_s_mem()));
  if (!stream || write(stream.get()) != 1) throw std::bad_alloc();
  char* text = nullptr;
  const size_t size = BIO_get_mem_data(stream.get(), &text);
  return {text, size};
}

std::string PemOf(const std::vector<Certificate>& certificates,
                  decltype(PEM_write_bio_X509)* write) {
  std::string pem;
  for (const Certificate& certificate : certificates) {
    pem += PemFrom([&](BIO* stream) { return write(stream, certificate.get()); });
  }
  return pem;
}

}  // namespace

std::string LoadAuthorities(const PemFile& file) {
  return PemOf(CertificatesIn(Read(file), file), PEM_write_bio_X509_AUX);
}

Identity LoadIdentity(const PemFile& chain_file, const PemFile& key_file) {
  const std::string chain_text = Read(chain_file);
  const std::vector<Certificate> chain = CertificatesIn(chain_text, chain_file);
  RequireStrength(chain, chain_file);

  const std::string key_text = key_file.path == chain_file.path ? chain_text : Read(key_file);
  const Owned<EVP_PKEY, EVP_PKEY_free> key(
      PEM_read_bio_PrivateKey(StreamOf(key_text).get(), nullptr, NoPassword, nullptr));
  if (!key) Reject(key_file, "it is not a PEM file with an unencrypted private key");
  if (X509_check_private_key(chain.front().get(), key.get()) != 1) {
    Reject(key_file, "it is not the key of " + chain_file.path);
  }
  const auto write_key = [&](BIO* stream) {
    return PEM_write_bio_PrivateKey(stream, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  };
  return {.chain = PemOf(chain, PEM_write_bio_X509), .key = PemFrom(write_key)};
}

}  // namespace shapecache::tls
