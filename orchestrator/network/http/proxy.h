// Proxies all the HTTP that the daemon has to read: that of a host whose TLS is opened, a route's, Go's modules, and
// plain HTTP through the caller's proxy. It keeps connections alive, carries WebSocket, and charges the egress limit.
#pragma once

#include "network/http/filter.h"
#include "network/http/server_pool.h"

namespace keepup {

// The body of the proxy's own replies.
enum class ErrorForm {
  model_api,  // the JSON that the clients of model APIs show
  as_asked    // JSON for a client that speaks it, else text
};

struct ProxySettings {
  const Destination& destination;              // unless a filter chooses another
  std::function<ProxyFilters()> make_filters;  // each request gets filters of its own
  ErrorForm error_form = ErrorForm::model_api;
  // Told why the destination's addresses are off limits.
  std::function<void(const std::string&)> on_objection;
  ServerPool* pool = nullptr;         // gets the connection to the server when the client is done
  ComingConnection* first = nullptr;  // what was taken from it for the first request
};

// Serves the client's requests until it is done.
Traffic proxy_http(Stream& client, RelayContext& context, const ProxySettings& settings);
Traffic proxy_http(int socket, RelayContext& context, const ProxySettings& settings);

}  // namespace keepup
