#include "network/tls/openssl.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

namespace keepup {

void OpenSslFree::operator()(BIO* bio) const { BIO_free(bio); }
void OpenSslFree::operator()(EVP_PKEY* key) const { EVP_PKEY_free(key); }
void OpenSslFree::operator()(SSL_CTX* context) const { SSL_CTX_free(context); }
void OpenSslFree::operator()(SSL* session) const { SSL_free(session); }
void OpenSslFree::operator()(X509* certificate) const { X509_free(certificate); }

std::string openssl_failure() {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "the connection was closed";
}

}  // namespace keepup
