// Reads the server name from the start of a TLS connection. Without that check, an allowed address could be asked for
// any other site that it serves. It is parsed here because a TLS library would want to answer the hello.
#pragma once

#include <string>
#include <string_view>

namespace keepup {

struct TlsHello {
  enum class State { not_tls, incomplete, malformed, complete };
  State state = State::not_tls;
  std::string server_name;  // empty when the client named none
};

// Reads the first bytes that a client sent. A hello may be spread over several records.
TlsHello read_tls_hello(std::string_view bytes);

}  // namespace keepup
