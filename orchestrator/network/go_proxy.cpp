#include "network/go_proxy.h"

#include "network/http/proxy.h"
#include "plan/plan.h"

namespace keepup {
namespace {

constexpr std::string_view storage_url = "https://storage.googleapis.com";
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

  void admit(HttpHead& request, RequestBody& /*body*/) override {
    if (request.method != "GET") throw Refusal{405, "Go's module proxy takes only GET"};
  }

  // Only the path comes from the sandbox.
  void prepare(Outgoing& request) override {
    request = {{.method = "GET", .target = redirect_.empty() ? request.head.target : redirect_},
               redirect_.empty() ? &modules_ : &storage_,
               false};
    const Decision decision = decide(*gate_(), request.destination->endpoint());
    if (!decision.allowed) throw Refusal{403, decision.reason};
  }

  Head on_head(HttpHead& reply, bool can_repeat) override {
    const std::string location = reply.value("location");
    if (reply.status / 100 != 3 || !can_repeat || !redirect_.empty() || !is_in_go_bucket(location)) return Head::pass;
    redirect_ = location.substr(storage_url.size());
    return Head::again;
  }

 private:
  const Destination& modules_;
  const Destination& storage_;
  const CurrentGate& gate_;
  std::string redirect_;
};

}  // namespace

bool is_in_go_bucket(std::string_view url) {
  const std::string path = replace_all(lower(url.substr(0, url.find('?'))), "%2e", ".");
  return url.starts_with(bucket) && !has_text(path, "..");
}

GoProxy::GoProxy(const Profile& profile, const Environment& caller)
    : modules_(modules_url(), profile, caller), storage_(std::string(storage_url), profile, caller) {}

Traffic GoProxy::serve(int socket, RelayContext& context, const CurrentGate& gate) const {
  return proxy_http(socket, context, {modules_, [&] { return proxy_filters(GoFilter(modules_, storage_, gate)); }});
}

}  // namespace keepup
