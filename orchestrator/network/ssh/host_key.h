// Checks an ssh server's signature, which is what proves to whom a login is going.
#pragma once

#include "base/text.h"

namespace keepup {

struct HostKey {
  std::string key;        // in ssh's format; for a certificate, the plain key in it
  std::string authority;  // the key that signed the certificate, if there is one and it is valid now
  Strings principals;     // the hosts that the certificate is for
};

// `blob` is a server's key or certificate. Throws unless `signature` is that key's, of `data`.
HostKey verify_host(std::string_view blob, std::string_view data, std::string_view signature);
// As ssh shows it: "SHA256:" and base64.
std::string key_fingerprint(std::string_view key);

}  // namespace keepup
