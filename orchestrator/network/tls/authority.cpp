#include "network/tls/authority.h"

#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "base/error.h"
#include "base/random.h"
#include "rules/host.h"

namespace keepup {
namespace {

using Extensions = std::vector<std::pair<int, std::string>>;

void require_made(bool is_made) {
  if (!is_made) throw Error(cat("cannot make the sandbox's certificates: ", openssl_failure()));
}

Owned<EVP_PKEY> new_key() {
  Owned<EVP_PKEY> key(EVP_EC_gen("P-256"));
  require_made(key != nullptr);
  return key;
}

// With no issuer, it is its own.
Owned<X509> issue(const std::string& name, EVP_PKEY* key, X509* issuer, EVP_PKEY* issuers_key, Extensions extensions) {
  constexpr long day = 24L * 60 * 60;
  Owned<X509> made(X509_new());
  X509* certificate = made.get();
  if (issuer == nullptr) issuer = certificate;
  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set_int64(X509_get_serialNumber(certificate), parse_integer(random_hex(7), 16).value_or(1));
  X509_gmtime_adj(X509_getm_notBefore(certificate), -day);
  X509_gmtime_adj(X509_getm_notAfter(certificate), 365 * day);
  X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC, as_bytes(name),
                             static_cast<int>(std::min<std::size_t>(name.size(), ub_common_name)), -1, 0);
  X509_set_issuer_name(certificate, X509_get_subject_name(issuer));
  X509_set_pubkey(certificate, key);
  // Python 3.13 refuses a chain without these two.
  append_all(extensions, {{NID_subject_key_identifier, "hash"}, {NID_authority_key_identifier, "keyid:always"}});
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  for (const auto& [kind, value] : extensions) {
    const std::unique_ptr<X509_EXTENSION, void (*)(X509_EXTENSION*)> extension(
        X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str()), X509_EXTENSION_free);
    require_made(extension && X509_add_ext(certificate, extension.get(), -1) == 1);
  }
  require_made(X509_sign(certificate, issuers_key, EVP_sha256()) > 0);
  return made;
}

// A client that offers protocols, and not HTTP/1 among them, gets the alert that says so.
int choose_http_1(SSL* /*session*/, const unsigned char** chosen, unsigned char* length, const unsigned char* offered,
                  unsigned size, void* /*state*/) {
  const std::string_view list(reinterpret_cast<const char*>(offered), size);
  const std::size_t at = std::min(list.find("\x08http/1.1"), list.find("\x08http/1.0"));
  const std::size_t newer = list.find("\x08http/1.1");
  if (at == std::string_view::npos) return SSL_TLSEXT_ERR_ALERT_FATAL;
  *chosen = offered + (newer != std::string_view::npos ? newer : at) + 1;
  *length = 8;
  return SSL_TLSEXT_ERR_OK;
}

}  // namespace

Authority::Authority()
    : key_(new_key()),
      servers_key_(new_key()),
      certificate_(issue(
          cat("keepup sandbox ", random_hex(4)), key_.get(), nullptr, key_.get(),
          {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"}, {NID_key_usage, "critical,keyCertSign,cRLSign"}})),
      context_(SSL_CTX_new(TLS_server_method())) {
  require_made(context_ != nullptr);
  SSL_CTX_set_min_proto_version(context_.get(), TLS1_2_VERSION);
  SSL_CTX_set_alpn_select_cb(context_.get(), choose_http_1, nullptr);
  // Nothing is kept of a session, so a sandbox cannot fill the daemon's memory with them.
  SSL_CTX_set_session_cache_mode(context_.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_options(context_.get(), SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_num_tickets(context_.get(), 0);
  SSL_CTX_set_mode(context_.get(), SSL_MODE_NO_AUTO_CHAIN);
}

std::string Authority::certificate_pem() const {
  const Owned<BIO> text(BIO_new(BIO_s_mem()));
  require_made(PEM_write_bio_X509(text.get(), certificate_.get()) == 1);
  char* data = nullptr;
  const long size = BIO_get_mem_data(text.get(), &data);
  return {data, static_cast<std::size_t>(size)};
}

Owned<SSL> Authority::session_as(const std::string& host) {
  constexpr std::size_t most_kept = 256;
  const std::lock_guard lock(mutex_);
  if (issued_.size() >= most_kept) issued_.clear();
  Owned<X509>& certificate = issued_[host];
  if (!certificate) {
    const std::string names =
        is_loopback_name(host) ? "DNS:localhost,IP:127.0.0.1" : cat(classify_address(host) ? "IP:" : "DNS:", host);
    certificate = issue(host, servers_key_.get(), certificate_.get(), key_.get(),
                        {{NID_basic_constraints, "critical,CA:FALSE"},
                         {NID_key_usage, "critical,digitalSignature"},
                         {NID_ext_key_usage, "serverAuth"},
                         {NID_subject_alt_name, names}});
  }
  Owned<SSL> session(SSL_new(context_.get()));
  require_made(session && SSL_use_cert_and_key(session.get(), certificate.get(), servers_key_.get(), nullptr, 1) == 1);
  SSL_set_accept_state(session.get());
  return session;
}

}  // namespace keepup
