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
