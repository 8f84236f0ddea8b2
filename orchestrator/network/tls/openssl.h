// Gives OpenSSL's objects owners, without bringing its headers into the rest of the build.
#pragma once

#include <memory>
#include <string>

struct bio_st;
struct evp_pkey_st;
struct ssl_ctx_st;
struct ssl_st;
struct x509_st;

namespace keepup {

struct OpenSslFree {
  void operator()(bio_st* bio) const;
  void operator()(evp_pkey_st* key) const;
  void operator()(ssl_ctx_st* context) const;
  void operator()(ssl_st* session) const;
  void operator()(x509_st* certificate) const;
};

template <class Object>
using Owned = std::unique_ptr<Object, OpenSslFree>;

// Why this thread's last OpenSSL call failed.
std::string openssl_failure();

inline const unsigned char* as_bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

}  // namespace keepup
