#pragma once

#include <functional>
#include <optional>

#include "base/fd.h"
#include "base/text.h"
#include "base/units.h"

// libcurl behind one function, for the engine and for a route's upstream.
namespace keepup {

struct HttpRequest {
  std::string method = "GET";
  std::string url;
  Strings headers;
  std::optional<std::string_view> body;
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

}  // namespace keepup
