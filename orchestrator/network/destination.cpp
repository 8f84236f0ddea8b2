#include "network/destination.h"

#include "digest/digest.h"
#include "engine/http.h"
#include "network/tls/trust.h"
#include "rules/login_crossings.h"
#include "rules/proxy.h"
#include "rules/tool_effects.h"

namespace keepup {

bool ServerConnection::can_serve(const Destination& wanted) {
  return wanted == destination && !is_spent && stream.unread().empty() &&
         stream.receive() == Stream::Received::none_yet;
}

void ServerConnection::address_request(HttpHead& request) const {
  const Endpoint& endpoint = destination.endpoint_;
  const bool is_usual_port = endpoint.port == (destination.scheme_ == Destination::Scheme::https ? 443 : 80);
  const std::string authority = is_usual_port ? endpoint.host : endpoint.text();
  request.erase("Host");
  request.headers.insert(request.headers.begin(), cat("Host: ", authority));
  request.target = cat(proxy_login ? cat("http://", authority) : "", destination.base_path_, request.target);
  if (proxy_login && !proxy_login->empty()) request.set("Proxy-Authorization", cat("Basic ", base64(*proxy_login)));
}

Destination::Destination(Endpoint endpoint, Scheme scheme, Naming naming, const Profile& profile,
                         const Environment& caller)
    : endpoint_(std::move(endpoint)), scheme_(scheme), naming_(naming), caller_(caller) {
  if (naming == Naming::host_port) {
    fixed_addresses_ = {"127.0.0.1", "::1"};
    return;
  }
  proxy_ = proxy_for(endpoint_, scheme == Scheme::http, caller);
  if (const auto fixed = profile.host_addresses.find(endpoint_.host); fixed != profile.host_addresses.end())
    fixed_addresses_ = {fixed->second};
}

Destination::Destination(const std::string& url, const Profile& profile, const Environment& caller)
    : Destination(endpoint_of_url(url), url.starts_with("http:") ? Scheme::http : Scheme::https, Naming::exact, profile,
                  caller) {
  base_path_ = split_address(url).second;
}

bool Destination::operator==(const Destination& other) const {
  return endpoint_.text() == other.endpoint_.text() && scheme_ == other.scheme_ && naming_ == other.naming_ &&
         base_path_ == other.base_path_;
}

Strings Destination::permitted_addresses() const {
  Strings addresses = fixed_addresses_;
  if (addresses.empty() && (proxy_.empty() || classify_address(endpoint_.host)))
    addresses = resolve_host(endpoint_.host);
  const auto objection = [&](const std::string& address) {
    return address_objection(endpoint_.host, address, naming_ != Naming::wildcard);
  };
  const std::string first = addresses.empty() ? "" : objection(addresses.front());
  std::erase_if(addresses, [&](const std::string& address) { return !objection(address).empty(); });
  if (addresses.empty() && !first.empty()) throw Objection{first};
  return addresses;
}

Upstream Destination::open(const RelayContext& context) const {
  const Strings addresses = permitted_addresses();
  if (proxy_.empty()) return connect_upstream(addresses, endpoint_.port, context);
  Tunnel tunnel = open_tunnel(proxy_, endpoint_.text());
  if (!tunnel.socket && (!tunnel.refused || endpoint_.port == 443))
    throw Error(cat("the proxy gave no tunnel: ", tunnel.failure));
  return {std::move(tunnel.socket), cat("proxy ", tunnel.proxy_address)};
}

std::unique_ptr<ServerConnection> Destination::connect(const RelayContext& context) const {
  // Most proxies refuse to tunnel plain HTTP, and take its requests one by one instead.
  const auto forwarder = scheme_ == Scheme::http && !proxy_.empty() ? http_proxy_at(proxy_) : std::nullopt;
  if (forwarder) permitted_addresses();
  Upstream outside = forwarder
                         ? connect_upstream(resolve_host(forwarder->endpoint.host), forwarder->endpoint.port, context)
                         : open(context);
  if (!outside.socket) throw Error("the proxy gave no tunnel");
  const int socket = outside.socket.get();
  auto server = std::make_unique<ServerConnection>(ServerConnection{
      std::move(outside.socket), Stream(socket, context), *this, cat(forwarder ? "proxy " : "", outside.address)});
  if (forwarder) server->proxy_login = forwarder->login;
  if (scheme_ == Scheme::http) return server;
  const std::string authorities = authorities_file(caller_);
  const std::string failure = server->stream.shake_hands(session_with(endpoint_.host, authorities));
  if (failure.empty()) return server;
  const std::string objection = certificate_objection(server->stream.session());
  throw Error(objection.empty()
                  ? cat("TLS with ", endpoint_.text(), " failed: ", failure)
                  : cat("the certificate of ", endpoint_.text(), " is not accepted: ", objection,
                        "; the trusted authorities are in ", authorities, ", and SSL_CERT_FILE names others"));
}

}  // namespace keepup
