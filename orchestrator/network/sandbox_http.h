// Serves HTTP/1 to sandboxed code. Boost.Beast parses the requests, within size limits.
#pragma once

#include <functional>

#include "base/text.h"
#include "network/relay_context.h"

namespace keepup {

constexpr std::size_t largest_sandbox_head = std::size_t{64} << 10U;
constexpr std::size_t largest_sandbox_body = std::size_t{32} << 20U;

// A request's body, read from the sandbox as it is asked for.
class SandboxBody {
 public:
  // `received` holds what has come after the head. What it has beyond the body is left there.
  SandboxBody(int socket, const RelayContext& context, std::string& received, std::size_t size)
      : socket_(socket), context_(context), received_(received), size_(size), left_(size) {}

  std::size_t size() const { return size_; }
  std::size_t left() const { return left_; }
  // Waits for at least one byte. 0 at the end, when the client has gone, and once `give_up` is true.
  std::size_t read(
      char* into, std::size_t most, const std::function<bool()>& give_up = [] { return false; });
  // Drops what has not been read, so that the next request can be. False when the client has gone.
  bool finish();

 private:
  int socket_;
  const RelayContext& context_;
  std::string& received_;
  std::size_t taken_ = 0;  // of `received_`
  std::size_t size_;
  std::size_t left_;
};

struct SandboxRequest {
  std::string method;
  std::string target;  // starts with a slash
  Strings headers;     // without those that describe only this hop
  SandboxBody& body;
};

// A response, streamed as it comes. Each call is false once the client has gone.
class SandboxReply {
 public:
  SandboxReply(int socket, const RelayContext& context, bool chunked, bool head_only)
      : socket_(socket), context_(context), chunked_(chunked), bodiless_(head_only) {}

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
  const RelayContext& context_;
  bool chunked_;
  bool bodiless_;
  bool began_ = false;
  bool ended_ = false;
};

// Serves requests until the client is done. A reply that the handler leaves unended resets the connection.
void serve_http(int socket, RelayContext& context, const std::function<void(SandboxRequest&, SandboxReply&)>& handler);

}  // namespace keepup
