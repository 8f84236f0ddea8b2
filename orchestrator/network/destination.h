// Reaches a server on a sandbox's behalf: by the caller's proxy and certificates, and the profile's fixed addresses.
#pragma once

#include <future>

#include "network/http/message.h"
#include "network/http/stream.h"
#include "network/upstream.h"
#include "profile/profile.h"

namespace keepup {

// Thrown when every address of an allowed name is off limits.
struct Objection {
  std::string reason;
};

struct ServerConnection;

class Destination {
 public:
  enum class Scheme { http, https };
  // What allowed the host. A wildcard stands for names that nobody has looked at, which could lead to a private
  // address.
  enum class Naming { wildcard, exact, host_port };

  Destination(Endpoint endpoint, Scheme scheme, Naming naming, const Profile& profile, const Environment& caller);
  // For a URL that the user wrote. Its path goes in front of each request's.
  Destination(const std::string& url, const Profile& profile, const Environment& caller);

  const Endpoint& endpoint() const { return endpoint_; }
  bool operator==(const Destination& other) const;
  // Both throw an Objection, or an Error. `open` gives no socket when the caller's proxy declines to make a tunnel.
  Upstream open(const RelayContext& context) const;
  std::unique_ptr<ServerConnection> connect(const RelayContext& context) const;

 private:
  friend ServerConnection;
  // Empty when it is the proxy that looks the name up.
  Strings permitted_addresses() const;

  Endpoint endpoint_;
  Scheme scheme_;
  Naming naming_;
  const Environment& caller_;
  std::string base_path_;
  std::string proxy_;
  Strings fixed_addresses_;
};

// A connection that takes HTTP requests.
struct ServerConnection {
  Fd socket;
  Stream stream;
  Destination destination;
  std::string address;
  std::optional<std::string> proxy_login;  // set when it leads to a proxy that takes each request itself
  bool was_used = false;
  bool is_spent = false;

  // False also when the server has closed it, or has sent something that nobody asked for.
  bool can_serve(const Destination& wanted);
  // The destination alone says where a request goes. With a Host of its own, it could reach another site there.
  void address_request(HttpHead& request) const;
};

// One that is still being made.
using ComingConnection = std::future<std::unique_ptr<ServerConnection>>;

}  // namespace keepup
