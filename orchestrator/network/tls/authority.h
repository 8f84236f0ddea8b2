// A sandbox's own certificate authority, with which the daemon ends its TLS. The keys exist only in the daemon's
// memory, and nothing but that sandbox trusts them. Thread-safe.
#pragma once

#include <map>
#include <mutex>

#include "network/tls/openssl.h"

namespace keepup {

class Authority {
 public:
  Authority();

  std::string certificate_pem() const;
  // A session that answers as `host`.
  Owned<ssl_st> session_as(const std::string& host);

 private:
  Owned<evp_pkey_st> key_;
  Owned<evp_pkey_st> servers_key_;
  Owned<x509_st> certificate_;
  Owned<ssl_ctx_st> context_;
  std::mutex mutex_;
  std::map<std::string, Owned<x509_st>> issued_;
};

}  // namespace keepup
