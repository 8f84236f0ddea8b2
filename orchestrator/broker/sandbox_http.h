#pragma once

#include <functional>

#include "base/text.h"
#include "broker/relay.h"

// HTTP/1 spoken to sandboxed code, parsed by Boost.Beast with size limits.
namespace keepup {

constexpr std::size_t largest_sandbox_head = std::size_t{64} << 10U;
constexpr std::size_t largest_sandbox_body = std::size_t{32} << 20U;

struct SandboxRequest {
  std::string method;
  std::string target;  // starts with a slash
  Strings headers;     // without those that describe only this hop
  std::string body;
};

// A response, streamed as it comes. Each call is false once the client has gone.
class SandboxReply {
 public:
  SandboxReply(int socket, const Wiring& wiring, bool chunked, bool head_only)
      : socket_(socket), wiring_(wiring), chunked_(chunked), bodiless_(head_only) {}

  bool head(long status, const Strings& headers);
  bool data(std::string_view bytes);
  bool end();
  // A whole response in the shape that model APIs use for errors.
  bool refuse(long status, const std::string& message);
  bool began() const { return began_; }
  bool ended() const { return ended_; }

 private:
  bool send(std::string_view bytes);

  int socket_;
  const Wiring& wiring_;
  bool chunked_;
  bool bodiless_;
  bool began_ = false;
  bool ended_ = false;
};

// Serves requests until the client is done. A reply that the handler leaves unended resets the connection.
void serve_http(int socket, Wiring& wiring, const std::function<void(SandboxRequest&, SandboxReply&)>& handler);

}  // namespace keepup
