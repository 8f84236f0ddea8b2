#include "network/go_proxy.h"

#include "network/http_proxy.h"
#include "plan/plan.h"

namespace keepup {
namespace {

constexpr std::string_view bucket = "https://storage.googleapis.com/proxy-golang-org-prod/";

std::string modules_url() { return cat("https://", go_proxy_host); }

// The profile's list has allowed the proxy, and with it the bucket, unless a rule says otherwise.
Decision decide(Gate& gate, const Endpoint& endpoint) {
  Crossing crossing = network_crossing(endpoint);
  crossing.tool = "GOPROXY";
  const PolicyMatch match = gate.policy().evaluate(crossing);
  if (match.rule != nullptr || endpoint.host == go_proxy_host) return gate.decide(crossing, match);
  return gate.record_decision(crossing, {true, DecidedBy::configuration, "the bucket of Go's module proxy"});
}

class GoFilter : public ProxyFilter {
 public:
  GoFilter(const Destination& modules, const Destination& storage, const CurrentGate& gate)
      : modules_(modules), storage_(storage), gate_(gate) {}

  std::optional<Refusal> admit(const SandboxRequest& request, const std::string& url) override {
    if (request.method != "GET") return Refusal{405, "Go's module proxy takes only GET"};
    is_redirected_ = is_in_go_bucket(url);
    const Decision decision = decide(*gate_(), destination().endpoint());
    return decision.allowed ? std::nullopt : std::optional(Refusal{403, decision.reason});
  }

  // Only the path comes from the sandbox.
  void prepare(HttpRequest& request) override {
    request.headers.clear();
    request.body_stream.reset();
    destination().apply_to(request);
  }

  Head on_head(long status, Strings& headers) override {
    return status / 100 == 3 && !is_redirected_ && is_in_go_bucket(header_value(headers, "location")) ? Head::follow
                                                                                                      : Head::pass;
  }

 private:
  const Destination& destination() const { return is_redirected_ ? storage_ : modules_; }

  const Destination& modules_;
  const Destination& storage_;
  const CurrentGate& gate_;
  bool is_redirected_ = false;
};

}  // namespace

bool is_in_go_bucket(std::string_view url) {
  const std::string path = replace_all(lower(url.substr(0, url.find('?'))), "%2e", ".");
  return url.starts_with(bucket) && !has_text(path, "..");
}

GoProxy::GoProxy(const Profile& profile, const Environment& caller)
    : modules_(modules_url(), profile, caller), storage_(std::string(bucket), profile, caller) {}

Traffic GoProxy::serve(int socket, RelayContext& context, const CurrentGate& gate) const {
  return proxy_http(socket, modules_url(), context, [&] { return proxy_filters(GoFilter(modules_, storage_, gate)); });
}

}  // namespace keepup
