#include "network/tls/trust.h"

#include <openssl/sha.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "base/file_memo.h"
#include "digest/digest.h"
#include "host/tool_settings.h"
#include "plan/logins.h"
#include "profile/source.h"
#include "wire/ssh_format.h"

namespace keepup {
namespace {

// Reading a system's authorities takes tens of milliseconds, so it is done once.
std::shared_ptr<SSL_CTX> client_context(const std::string& authorities) {
  static FileMemo<std::shared_ptr<SSL_CTX>> memo;
  return memo.get(authorities, {authorities}, [&] {
    std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
    if (!context || SSL_CTX_load_verify_file(context.get(), authorities.c_str()) != 1)
      throw Error(cat("cannot read the trusted certificates in '", authorities, "': ", openssl_failure()));
    SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
    SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
    // As in curl, any certificate in the file may end a chain.
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context.get()), X509_V_FLAG_PARTIAL_CHAIN);
    return context;
  });
}

std::string name_text(const X509_NAME* name) {
  std::array<char, 256> text{};
  X509_NAME_oneline(name, text.data(), static_cast<int>(text.size()));
  return text.data();
}

// Java reads no PEM, and OpenSSL 3.0 cannot mark a PKCS #12 certificate as trusted. JKS frames its fields much as ssh
// does.
std::string java_key_store(const std::string& pem) {
  using namespace std::string_literals;
  const auto short_text = [](const std::string& text) { return ssh::sized(text).substr(2); };
  const auto number = [](std::size_t value) { return ssh::sized(std::string(value, ' ')).substr(0, 4); };
  constexpr std::string_view begin = "-----BEGIN CERTIFICATE-----";
  std::string entries;
  std::size_t count = 0;
  for (std::size_t at = pem.find(begin); at != std::string::npos; at = pem.find(begin, at)) {
    at += begin.size();
    const auto der = base64_decode(std::string_view(pem).substr(at, pem.find('-', at) - at));
    // A tag, an alias, a date, a type and the certificate.
    if (der)
      entries += cat(number(2), short_text(cat("authority-", ++count)), std::string(8, '\0'), short_text("X.509"),
                     ssh::sized(*der));
  }
  const std::string store = cat("\xfe\xed\xfe\xed", number(2), number(count), entries);
  // The checksum is keyed with the customary password, in UTF-16, and the format's fixed phrase.
  const std::string keyed = cat("\0c\0h\0a\0n\0g\0e\0i\0t"s, "Mighty Aphrodite", store);
  std::string checksum(SHA_DIGEST_LENGTH, '\0');
  SHA1(as_bytes(keyed), keyed.size(), reinterpret_cast<unsigned char*>(checksum.data()));
  return store + checksum;
}

}  // namespace

// The libraries' own default suits only the system that they were built for, and keepup's packages take them to others.
std::string authorities_file(const Environment& caller) {
  for (const char* name : trusted_roots_variables) {
    if (!variable(caller, name).empty()) return caller.at(name);
  }
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
                           "/etc/ssl/ca-bundle.pem"}) {
    if (best_effort::exists(path)) return path;
  }
  return X509_get_default_cert_file();
}

Owned<SSL> session_with(const std::string& host, const std::string& authorities) {
  constexpr std::string_view protocols = "\x08http/1.1";
  Owned<SSL> session(SSL_new(client_context(authorities).get()));
  const bool is_named =
      session &&
      (classify_address(host) ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session.get()), host.c_str()) == 1
                              : SSL_set1_host(session.get(), host.c_str()) == 1 &&
                                    SSL_set_tlsext_host_name(session.get(), host.c_str()) == 1);
  if (!is_named) throw Error(cat("cannot start TLS with ", host, ": ", openssl_failure()));
  SSL_set_hostflags(session.get(), X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  SSL_set_alpn_protos(session.get(), as_bytes(protocols), protocols.size());
  SSL_set_connect_state(session.get());
  return session;
}

std::string certificate_objection(const SSL* session) {
  const long result = SSL_get_verify_result(session);
  if (result == X509_V_OK) return {};
  const X509* certificate = sk_X509_value(SSL_get0_verified_chain(session), 0);
  const std::string which = certificate == nullptr
                                ? ""
                                : cat(" (subject ", name_text(X509_get_subject_name(certificate)), ", issuer ",
                                      name_text(X509_get_issuer_name(certificate)), ')');
  return cat(X509_verify_cert_error_string(result), which);
}

void write_trust_files(const SandboxPlan& plan, const std::string& own_certificate, const HostPath& folder) {
  constexpr std::size_t largest_bundle = std::size_t{4} << 20U;
  static FileMemo<std::string> memo;
  for (const auto& [name, sources] : plan.trust_files) {
    std::string pem = own_certificate;
    for (const std::string& source : sources) {
      const std::string file = source == system_authorities ? authorities_file({}) : source;
      pem += memo.get(file, {file}, [&] { return certificates_in(best_effort::read_file(file, largest_bundle)); });
    }
    write_file(folder.child(name), name == java_trust_store ? java_key_store(pem) : pem, 0644);
  }
}

}  // namespace keepup
