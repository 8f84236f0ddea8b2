// Makes HTTP requests to an engine or a cluster, and connections through the caller's proxy, with libcurl.
#pragma once

#include <functional>
#include <optional>

#include "base/fd.h"
#include "base/text.h"
#include "base/units.h"
#include "engine/peer.h"
#include "rules/host.h"

namespace keepup {

struct HttpRequest {
  std::string method = "GET";
  std::string url;
  Strings headers;
  std::optional<std::string_view> body;

  Peer peer;

  Duration silence_limit = std::chrono::seconds(60);

  // Each is optional, and ends the transfer by returning false. None may throw.

  std::function<bool()> still_wanted;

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

struct HttpProxy {
  Endpoint endpoint;
  std::string login;  // "USER:PASSWORD", or empty
};
// Nothing for a proxy of another kind, such as SOCKS.
std::optional<HttpProxy> http_proxy_at(const std::string& url);

// The value of the first header of that name, in any letter case.
std::string header_value(const Strings& headers, std::string_view name);
// "host:port", and the path with its query.
std::pair<std::string, std::string> authority_and_target(const std::string& url);

std::string url_escape(std::string_view text);

}  // namespace keepup
