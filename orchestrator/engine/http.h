// Makes HTTP requests with libcurl, to the engine and on a sandbox's behalf.
#pragma once

#include <functional>
#include <optional>

#include "base/fd.h"
#include "base/text.h"
#include "base/units.h"

namespace keepup {

// A request's body that is read piece by piece while it is sent.
struct BodyStream {
  std::size_t size = 0;
  // Fills at most `most` bytes and gives how many. 0 ends the transfer as a failure. It may not throw.
  std::function<std::size_t(char* into, std::size_t most)> read;
};

struct HttpRequest {
  std::string method = "GET";
  std::string url;
  Strings headers;
  std::optional<std::string_view> body;
  std::optional<BodyStream> body_stream;  // in place of `body`
  std::string unix_socket;
  std::string proxy;          // empty for none; the daemon's own environment is never consulted
  std::string fixed_address;  // "HOST:PORT:ADDRESS", in place of a look-up
  std::string ca_file;        // empty for the system's
  Duration silence_limit = std::chrono::seconds(60);

  // Each is optional, and ends the transfer by returning false. None may throw.
  std::function<bool(const std::string& address)> may_connect;
  std::function<bool()> still_wanted;
  std::function<bool(long status, const Strings& headers)> on_head;
  std::function<bool(std::string_view)> on_data;  // when set, the body is not kept
};

struct HttpResponse {
  std::string failure;  // empty when a whole response came
  long status = 0;
  Strings headers;
  std::string body;
};

// Never follows a redirect.
HttpResponse http_exchange(const HttpRequest& request);

struct Tunnel {
  Fd socket;
  bool refused = false;  // the proxy answered, and said no to CONNECT
  std::string proxy_address;
  std::string failure;
};

// A byte stream to "host:port" through an HTTP or SOCKS proxy, with the credentials in its URL.
Tunnel open_tunnel(const std::string& proxy, const std::string& authority);

// The value of the first header of that name, in any letter case.
std::string header_value(const Strings& headers, std::string_view name);
std::string url_escape(std::string_view text);

// Where libcurl would connect for a URL. Rules are checked against this, since another parser could read a different
// host from the same text.
struct UrlTarget {
  std::string host;
  std::uint16_t port = 0;
};
UrlTarget url_target(const std::string& url);

}  // namespace keepup
