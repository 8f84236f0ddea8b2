#include "network/ssh/host_key.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <openssl/x509.h>

#include <map>

#include "base/units.h"
#include "digest/digest.h"
#include "network/tls/openssl.h"
#include "wire/ssh_format.h"

namespace keepup {
namespace {

// ssh's integers are already as DER has them.
std::string der_value(char tag, std::string_view content) {
  const std::size_t size = content.size();
  const std::string length = size < 128   ? cat(static_cast<char>(size))
                             : size < 256 ? cat('\x81', static_cast<char>(size))
                                          : cat('\x82', static_cast<char>(size >> 8U), static_cast<char>(size));
  return cat(tag, length, content);
}

std::string der_pair(std::string_view first, std::string_view second) {
  return der_value(0x30, der_value(2, first) + der_value(2, second));
}

// How many strings follow the name of a key's type.
std::size_t fields_of(std::string_view type) {
  if (type == "ssh-ed25519") return 1;
  if (type == "ssh-rsa" || type.starts_with("ecdsa-sha2-nistp")) return 2;
  throw Error("the host key is of an unknown type");
}

Owned<EVP_PKEY> public_key(std::string_view blob) {
  ssh::Reader reader(blob);
  const std::string_view type = reader.string();
  const std::string_view first = reader.string();
  if (fields_of(type) == 1)
    return Owned<EVP_PKEY>(EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, nullptr, as_bytes(first), first.size()));
  const std::string_view second = reader.string();
  if (type == "ssh-rsa") {
    const std::string der = der_pair(second, first);
    const unsigned char* bytes = as_bytes(der);
    return Owned<EVP_PKEY>(d2i_PublicKey(EVP_PKEY_RSA, nullptr, &bytes, std::ssize(der)));
  }
  std::string group = cat("P-", type.substr(type.size() - 3));
  std::string point(second);
  std::array parameters{OSSL_PARAM_construct_utf8_string("group", group.data(), 0),
                        OSSL_PARAM_construct_octet_string("pub", point.data(), point.size()),
                        OSSL_PARAM_construct_end()};
  const std::unique_ptr<EVP_PKEY_CTX, void (*)(EVP_PKEY_CTX*)> context(
      EVP_PKEY_CTX_new_from_name(nullptr, "EC", nullptr), EVP_PKEY_CTX_free);
  EVP_PKEY* key = nullptr;
  if (context && EVP_PKEY_fromdata_init(context.get()) == 1)
    EVP_PKEY_fromdata(context.get(), &key, EVP_PKEY_PUBLIC_KEY, parameters.data());
  return Owned<EVP_PKEY>(key);
}

bool is_signed_by(std::string_view blob, std::string_view data, std::string_view signature) {
  static const std::map<std::string_view, const char*> digests{
      {"ssh-ed25519", nullptr},          {"rsa-sha2-256", "SHA256"},        {"rsa-sha2-512", "SHA512"},
      {"ecdsa-sha2-nistp256", "SHA256"}, {"ecdsa-sha2-nistp384", "SHA384"}, {"ecdsa-sha2-nistp521", "SHA512"}};
  ssh::Reader reader(signature);
  const auto digest = digests.find(reader.string());
  std::string value(reader.string());
  const Owned<EVP_PKEY> key = public_key(blob);
  if (key && EVP_PKEY_is_a(key.get(), "EC") == 1) {
    ssh::Reader halves(value);
    const std::string_view first = halves.string();
    value = der_pair(first, halves.string());
  }
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  const bool is_valid =
      key && digest != digests.end() &&
      EVP_DigestVerifyInit_ex(context.get(), nullptr, digest->second, nullptr, nullptr, key.get(), nullptr) == 1 &&
      EVP_DigestVerify(context.get(), as_bytes(value), value.size(), as_bytes(data), data.size()) == 1;
  ERR_clear_error();
  return is_valid;
}

// The format is in OpenSSH's PROTOCOL.certkeys.
HostKey read_certificate(std::string_view blob, const std::string& plain_type) {
  constexpr std::uint32_t for_a_host = 2;
  ssh::Reader reader(blob);
  const auto time = [&] {
    const std::uint64_t high = reader.number();
    return high << 32U | reader.number();
  };
  reader.string();  // the type
  reader.string();  // a nonce
  HostKey host{ssh::sized(plain_type)};
  for (std::size_t left = fields_of(plain_type); left > 0; --left) host.key += ssh::sized(reader.string());
  reader.take(8);  // the serial number
  const std::uint32_t purpose = reader.number();
  reader.string();  // its name
  for (ssh::Reader names(reader.string()); !names.rest().empty();) host.principals.emplace_back(names.string());
  const std::uint64_t from = time();
  const std::uint64_t until = time();
  for (int unused = 0; unused < 3; ++unused) reader.string();
  const std::string_view authority = reader.string();
  const std::string_view signed_part = blob.substr(0, blob.size() - reader.rest().size());
  const auto now = static_cast<std::uint64_t>(now_ms() / 1000);
  if (purpose == for_a_host && from <= now && now < until && is_signed_by(authority, signed_part, reader.string()))
    host.authority = authority;
  return host;
}

}  // namespace

HostKey verify_host(std::string_view blob, std::string_view data, std::string_view signature) {
  constexpr std::string_view of_certificate = "-cert-v01@openssh.com";
  constexpr std::size_t largest_key = std::size_t{16} << 10U;
  if (blob.size() > largest_key || signature.size() > largest_key) throw Error("the host key is too large");
  const std::string type(ssh::Reader(blob).string());
  HostKey host = type.ends_with(of_certificate)
                     ? read_certificate(blob, type.substr(0, type.size() - of_certificate.size()))
                     : HostKey{std::string(blob)};
  if (!is_signed_by(host.key, data, signature)) throw Error("the host's signature is not valid");
  return host;
}

std::string key_fingerprint(std::string_view key) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(as_bytes(key), key.size(), reinterpret_cast<unsigned char*>(digest.data()));
  return cat("SHA256:", replace_all(base64(digest), "=", ""));
}

}  // namespace keepup
