#include "broker/go_proxy.h"

#include "broker/forward.h"
#include "plan/plan.h"

namespace keepup {
namespace {

constexpr std::string_view bucket = "https://storage.googleapis.com/proxy-golang-org-prod/";

std::string modules_url() { return cat("https://", go_proxy_host); }

// The profile's list has allowed the proxy, and with it the bucket, unless a rule says otherwise.
Ruling decide(Gate& gate, const Endpoint& endpoint) {
  Crossing crossing = network_crossing(endpoint);
  crossing.tool = "GOPROXY";
  const Judgement judgement = gate.policy().judge(crossing);
  if (judgement.rule != nullptr || endpoint.host == go_proxy_host) return gate.decide(crossing, judgement);
  return gate.impose(crossing, {true, "configuration", "the bucket of Go's module proxy"});
}

// Gives the address in the bucket that the reply redirects to, having sent the client nothing. Any other reply is
// passed on.
std::string fetch(const Upstream& upstream, const std::string& url, SandboxReply& reply, const Wiring& wiring,
                  Traffic& traffic) {
  HttpRequest out = forwarding({.method = "GET"}, url, reply, wiring);
  upstream.direct(out);
  std::string redirect;
  out.on_head = [&](long status, const Strings& headers) {
    if (const std::string location = header_value(headers, "location");
        status / 100 == 3 && !is_in_go_bucket(url) && is_in_go_bucket(location))
      redirect = location;
    return redirect.empty() && reply.head(status, headers);
  };
  out.on_data = [&](std::string_view bytes) {
    traffic.received += static_cast<std::int64_t>(bytes.size());
    return reply.data(bytes);
  };
  const HttpResponse response = http_exchange(out);
  if (redirect.empty()) finish_reply(response, reply);
  return redirect;
}

}  // namespace

bool is_in_go_bucket(std::string_view url) {
  const std::string path = replace_all(lower(url.substr(0, url.find('?'))), "%2e", ".");
  return url.starts_with(bucket) && !has_text(path, "..");
}

GoProxy::GoProxy(const Profile& profile, const Environment& caller)
    : modules_(modules_url(), profile, caller), storage_(std::string(bucket), profile, caller) {}

Traffic GoProxy::serve(int socket, Wiring& wiring, const std::function<std::shared_ptr<Gate>()>& gate) const {
  Traffic traffic;
  serve_http(socket, wiring, [&](SandboxRequest& request, SandboxReply& reply) {
    const auto admits = [&](const Upstream& upstream) {
      const Ruling ruling = decide(*gate(), upstream.endpoint());
      if (!ruling.allowed) reply.refuse(403, ruling.reason);
      return ruling.allowed;
    };
    if (request.method != "GET") {
      reply.refuse(405, "Go's module proxy takes only GET");
    } else if (admits(modules_) && charge_request(request, reply, wiring, traffic)) {
      const std::string redirect = fetch(modules_, cat(modules_url(), request.target), reply, wiring, traffic);
      if (!redirect.empty() && admits(storage_)) fetch(storage_, redirect, reply, wiring, traffic);
    }
  });
  return traffic;
}

}  // namespace keepup
