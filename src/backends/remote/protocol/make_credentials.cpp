#include <openssl/pem.h>
#include <openssl/rand.h>

#include <array>
#include <memory>

#include "backends/remote/protocol/credentials.h"
#include "core/format.h"

namespace kerata::backends::remote {
namespace {

template <class T, auto kFree>
using OpenSslPointer = std::unique_ptr<T, decltype([](T* object) { kFree(object); })>;

void expect_openssl(bool succeeded) {
  if (!succeeded) throw Error("OpenSSL could not make a key and a certificate");
}

template <class Write>
std::string to_pem(const Write& write) {
  const OpenSslPointer<BIO, BIO_free> memory(BIO_new(BIO_s_mem()));
  expect_openssl(memory && write(memory.get()) == 1);
  char* text = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(memory.get(), &text));
  return {text, size};
}

}  // namespace

Credentials make_credentials() {
  constexpr long kSecondsADay = 24 * 60 * 60;
  constexpr long kDaysValid = 3650;
  std::array<unsigned char, kTokenBytes> token{};
  const OpenSslPointer<EVP_PKEY, EVP_PKEY_free> key(EVP_EC_gen("P-256"));
  const OpenSslPointer<X509, X509_free> owner(X509_new());
  X509* certificate = owner.get();
  expect_openssl(key && owner && RAND_bytes(token.data(), token.size()) == 1);

  X509_NAME* name = X509_get_subject_name(certificate);
  const auto* common_name = reinterpret_cast<const unsigned char*>(kCertificateName);
  expect_openssl(X509_set_version(certificate, X509_VERSION_3) == 1 &&
                 ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1) == 1 &&
                 X509_gmtime_adj(X509_getm_notBefore(certificate), -kSecondsADay) != nullptr &&  // Clocks differ.
                 X509_gmtime_adj(X509_getm_notAfter(certificate), kDaysValid * kSecondsADay) != nullptr &&
                 X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, common_name, -1, -1, 0) == 1 &&
                 X509_set_issuer_name(certificate, name) == 1 && X509_set_pubkey(certificate, key.get()) == 1 &&
                 X509_sign(certificate, key.get(), EVP_sha256()) > 0);
  const auto write_certificate = [&](BIO* out) { return PEM_write_bio_X509(out, certificate); };
  const auto write_key = [&](BIO* out) {
    return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  };
  std::string digits;
  for (const unsigned char byte : token) digits += fmt::format("{:02x}", byte);
  return {digits, to_pem(write_certificate), to_pem(write_key)};
}

}  // namespace kerata::backends::remote
