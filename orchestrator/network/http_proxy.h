// Proxies all the HTTP that the daemon has to read: a route's requests, Go's modules, and plain HTTP through the
// caller's proxy. It streams both ways, and charges the egress limit. All that differs between those uses is in
// filters.
#pragma once

#include <memory>

#include "engine/http.h"
#include "network/relay_context.h"
#include "network/sandbox_http.h"

namespace keepup {

// The proxy's own reply, in place of the server's.
struct Refusal {
  long status = 0;
  std::string message;
};

// Sees one request and its reply, in the order of these functions. Each does nothing by default.
class ProxyFilter {
 public:
  enum class Head {
    pass,
    drop,   // the client gets a 502
    follow  // the proxy fetches the reply's Location itself, and starts again at `admit`
  };

  virtual ~ProxyFilter() = default;

  // Asked before the request, and often while it lasts. False ends the connection.
  virtual bool is_still_allowed() const { return true; }
  // Called before anything leaves. `url` is where the request would go.
  virtual std::optional<Refusal> admit(const SandboxRequest& /*request*/, const std::string& /*url*/) {
    return std::nullopt;
  }
  // May change the headers, and the way to the server.
  virtual void prepare(HttpRequest& /*request*/) {}
  // Called before the last of a body leaves, if the sandbox took its time to send it. Without this second look, it
  // could
  // have many requests admitted, and complete them once a budget is spent or an answer revoked.
  virtual std::optional<Refusal> confirm() { return std::nullopt; }
  virtual Head on_head(long /*status*/, Strings& /*headers*/) { return Head::pass; }
  // A piece of the reply's body, which may be changed or held back.
  virtual void on_data(std::string& /*bytes*/) {}
  // True to have the reply read to its end even after the client has gone.
  virtual bool needs_whole_reply() const { return false; }
  // Called however the exchange has ended. Gives what was held back.
  virtual std::string on_end(const HttpResponse& /*response*/) { return {}; }
};

using ProxyFilters = std::vector<std::unique_ptr<ProxyFilter>>;

template <class... Filters>
ProxyFilters proxy_filters(Filters... filters) {
  ProxyFilters all;
  (all.push_back(std::make_unique<Filters>(std::move(filters))), ...);
  return all;
}

// Passes the socket's requests on to `base_url` until the client is done. Each request gets filters of its own.
Traffic proxy_http(int socket, const std::string& base_url, RelayContext& context,
                   const std::function<ProxyFilters()>& make_filters);

}  // namespace keepup
