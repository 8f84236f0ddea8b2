#include "network/network_broker.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include "base/sockets.h"
#include "gate/advice.h"
#include "network/go_proxy.h"
#include "network/http_proxy.h"
#include "network/refusal.h"
#include "network/upstream.h"
#include "profile/recipe.h"
#include "rules/proxy.h"
#include "rules/tls_hello.h"

namespace keepup {
namespace {

// Thrown when every address of an allowed name is off limits.
struct Objection {
  std::string reason;
};

// Sends plain HTTP by way of the caller's proxy, for as long as the connection's grants stand.
class ThroughProxy : public ProxyFilter {
 public:
  ThroughProxy(const std::string& proxy, const std::function<bool()>& still_allowed)
      : proxy_(proxy), still_allowed_(still_allowed) {}

  bool is_still_allowed() const override { return !still_allowed_ || still_allowed_(); }
  void prepare(HttpRequest& request) override { request.proxy = proxy_; }

 private:
  const std::string& proxy_;
  const std::function<bool()>& still_allowed_;
};

bool is_tcp_socket(const Fd& fd) {
  int protocol = 0;
  socklen_t length = sizeof protocol;
  return getsockopt(fd.get(), SOL_SOCKET, SO_PROTOCOL, &protocol, &length) == 0 && protocol == IPPROTO_TCP;
}

std::optional<std::string> host_or_nothing(const std::string& name) {
  try {
    return normalize_host(name);
  } catch (const Error&) {
    return std::nullopt;
  }
}

// True when the host was allowed by its exact name, as it is when a person has answered. A wildcard or a default stands
// for names that nobody has looked at, which could lead to a private address.
bool names_exactly(const PolicyMatch& match, const Decision& decision, const Endpoint& endpoint) {
  return decision.grant != 0 || std::ranges::any_of(match.matching_rules, [&](const Rule* rule) {
           return std::ranges::any_of(
               rule->hosts, [&](const HostPattern& host) { return !host.is_wildcard() && host.matches(endpoint); });
         });
}

Strings permitted(Strings addresses, const std::string& host, bool named_exactly) {
  const std::string first_objection =
      addresses.empty() ? "" : address_objection(host, addresses.front(), named_exactly);
  std::erase_if(addresses,
                [&](const std::string& address) { return !address_objection(host, address, named_exactly).empty(); });
  if (addresses.empty()) throw Objection{first_objection};
  return addresses;
}

}  // namespace

NetworkBroker::NetworkBroker(const SandboxPlan& plan, const Environment& caller, CurrentGate gate)
    : plan_(plan), caller_(caller), gate_(std::move(gate)), context_(plan.profile.limits.egress) {
  for (const auto& [port, name] : plan.route_ports) routes_.try_emplace(port, name, plan.profile, caller);
}

NetworkBroker::~NetworkBroker() {
  context_.closing.set();
  context_.stopped.set();
}

void NetworkBroker::start(const Endpoint& endpoint, Fd socket, std::function<void(int)> work) {
  if (!is_tcp_socket(socket)) return;
  const auto shared = std::make_shared<Fd>(std::move(socket));
  if (workers_.start([shared, job = std::move(work)] { job(shared->get()); })) return;
  reset_on_close(shared->get());
  gate_()->record_decision(
      network_crossing(endpoint),
      {false, DecidedBy::limit, cat("the sandbox already has ", most_connections, " connections open")});
}

void NetworkBroker::on_connection(const wire::Connection& connection, Fd socket) {
  const std::uint16_t port = connection.port;
  if (connection.host.empty() && contains(plan_.setup.served_ports, port)) {
    return start({"localhost", port}, std::move(socket), [this, port](int fd) { serve_port(port, fd); });
  }
  const auto host = host_or_nothing(connection.host);
  const Endpoint endpoint{host ? *host : gate_()->log().redact(connection.host).substr(0, 255), port};
  if (host && plan_.setup.outbound == wire::Outbound::hand_over) {
    return start(endpoint, std::move(socket), [this, endpoint](int fd) { serve_crossing(endpoint, fd); });
  }
  reset_on_close(socket.get());
  gate_()->record_decision(network_crossing(endpoint),
                           host ? Decision{false, DecidedBy::network_none, "the sandbox has no network"}
                                : Decision{false, DecidedBy::fence, "not a valid host name"});
}

void NetworkBroker::on_published(std::uint16_t port, Fd inside, Fd outside) {
  const Endpoint endpoint{"(published)", port};
  start(endpoint, std::move(inside), [this, endpoint, visitor = std::make_shared<Fd>(std::move(outside))](int fd) {
    const auto began = Clock::now();
    const Traffic traffic = relay(fd, visitor->get(), context_, {});
    traffic_.add(endpoint, "127.0.0.1", traffic, began);
    if (traffic.over_egress) refuse_over_egress(endpoint);
  });
}

void NetworkBroker::refuse_over_egress(const Endpoint& endpoint) {
  gate_()->record_decision(
      network_crossing(endpoint),
      {false, DecidedBy::budget, cat("limits.egress (", format_size(plan_.profile.limits.egress), ") is spent")});
}

void NetworkBroker::refuse(int socket, Gate& gate, const Crossing& crossing, const Decision& decision) const {
  const DecidedCrossing denial{gate.log().stored_form(crossing), decision};
  refuse_connection(socket,
                    gate.log().redact(join(explain_inside(denial, plan_.fence.sandbox, plan_.workspace), "\n")));
}

bool NetworkBroker::is_agents_chatter(const Endpoint& endpoint) {
  constexpr Duration start_up = std::chrono::seconds(10);
  const auto names_it = [&](const HostPattern& host) { return host.matches(endpoint); };
  const auto& agent = plan_.profile.agent;
  return agent && (std::ranges::any_of(agent->quiet_hosts, names_it) ||
                   (Clock::now() - started_ < start_up && std::ranges::any_of(agent->quiet_at_start, names_it) &&
                    early_hosts_.is_first(endpoint.text())));
}

Decision NetworkBroker::decide(Gate& gate, const Crossing& crossing, const PolicyMatch& match) {
  if (plan_.profile.network == NetworkMode::open)
    return gate.record_decision(crossing, {true, DecidedBy::network_open, "the network is open"});
  if (match.rule == nullptr && match.effect != Effect::allow && is_agents_chatter(crossing.endpoint))
    return gate.record_decision(crossing, {false, DecidedBy::recipe, "the agent works without this host"});
  return gate.decide(crossing, match);
}

void NetworkBroker::serve_port(std::uint16_t port, int socket) {
  const auto began = Clock::now();
  Endpoint endpoint{"localhost", port};
  Traffic traffic;
  if (const auto route = routes_.find(port); route != routes_.end()) {
    endpoint = route->second.endpoint();
    traffic = route->second.serve(socket, context_, gate_);
    traffic_.add(endpoint, "", traffic, began);
  } else if (port == plan_.go_proxy_port) {
    const GoProxy proxy(plan_.profile, caller_);
    endpoint = proxy.endpoint();
    traffic = proxy.serve(socket, context_, gate_);
    traffic_.add(endpoint, "", traffic, began);
  } else {
    endpoint.port = std::ranges::find(plan_.profile.host_ports, port, &PortPair::inside)->host;
    const std::shared_ptr<Gate> gate = gate_();
    const Crossing crossing = network_crossing(endpoint);
    const PolicyMatch match = gate->policy().evaluate(crossing);
    const bool restricted = match.is_restricted_by_rule();
    const Decision decision =
        restricted ? gate->decide(crossing, match)
                   : gate->record_decision(crossing, {true, DecidedBy::configuration, "a host port of the profile"});
    if (!decision.allowed) return refuse(socket, *gate, crossing, decision);
    try {
      const Upstream outside = connect_upstream({"127.0.0.1", "::1"}, endpoint.port, context_);
      traffic = relay(socket, outside.socket.get(), context_, {});
      traffic_.add(endpoint, outside.address, traffic, began);
    } catch (const Error& error) {
      reset_on_close(socket);
      traffic_.add(endpoint, "", traffic, began, error.what());
    }
  }
  if (traffic.over_egress) refuse_over_egress(endpoint);
}

std::optional<bool> NetworkBroker::check_server_name(std::string_view opening, const Endpoint& endpoint,
                                                     std::vector<std::int64_t>& grants) {
  const TlsHello hello = read_tls_hello(opening);
  if (hello.state == TlsHello::State::incomplete) return std::nullopt;
  if (hello.state != TlsHello::State::malformed && hello.server_name.empty()) return true;
  const auto name = host_or_nothing(hello.server_name);
  if (!name)
    return gate_()
        ->record_decision(network_crossing(endpoint),
                          {false, DecidedBy::fence, "its TLS hello does not name one valid server"})
        .allowed;
  if (*name == endpoint.host) return true;
  const Decision decision = gate_()->decide(network_crossing({*name, endpoint.port}));
  if (decision.grant != 0) grants.push_back(decision.grant);
  return decision.allowed;
}

void NetworkBroker::serve_crossing(const Endpoint& endpoint, int socket) {
  const std::shared_ptr<Gate> gate = gate_();
  const Crossing crossing = network_crossing(endpoint);
  if (context_.egress_spent()) {
    refuse_over_egress(endpoint);
    return reset_on_close(socket);
  }
  const PolicyMatch match = gate->policy().evaluate(crossing);
  const bool is_open = plan_.profile.network == NetworkMode::open;
  const Decision decision = decide(*gate, crossing, match);
  if (!decision.allowed) return refuse(socket, *gate, crossing, decision);
  // An open network still does not include the host's own services.
  const bool is_named =
      is_open ? plan_.profile.host_addresses.contains(endpoint.host) : names_exactly(match, decision, endpoint);

  std::vector<std::int64_t> grants;
  if (decision.grant != 0) grants.push_back(decision.grant);
  RelayChecks checks{.opening = [&](std::string_view opening) {
    return is_open ? std::optional(true) : check_server_name(opening, endpoint, grants);
  }};
  if (gate->asks_about(CrossingKind::network)) {
    checks.still_allowed = [&] {
      return std::ranges::all_of(grants, [&](std::int64_t grant) { return gate->grants().stands(grant); });
    };
  }
  const auto began = Clock::now();
  Traffic traffic;
  try {
    const std::string address = carry(endpoint, is_named, socket, checks, traffic);
    traffic_.add(endpoint, address, traffic, began);
    if (traffic.over_egress) refuse_over_egress(endpoint);
    return;
  } catch (const Objection& refused) {
    return refuse(socket, *gate, crossing, gate->record_decision(crossing, {false, DecidedBy::fence, refused.reason}));
  } catch (const Error& error) {
    traffic_.add(endpoint, "", traffic, began, error.what());
  }
  reset_on_close(socket);
}

std::string NetworkBroker::carry(const Endpoint& endpoint, bool named_exactly, int socket, const RelayChecks& checks,
                                 Traffic& traffic) {
  const auto fixed = plan_.profile.host_addresses.find(endpoint.host);
  const std::string proxy = proxy_for(endpoint, endpoint.port == 80, caller_);
  Strings addresses;
  if (fixed != plan_.profile.host_addresses.end()) {
    addresses = permitted({fixed->second}, endpoint.host, named_exactly);
  } else if (proxy.empty() || classify_address(endpoint.host)) {
    addresses = permitted(resolve_host(endpoint.host), endpoint.host, named_exactly);
  }
  if (proxy.empty()) {
    const Upstream outside = connect_upstream(addresses, endpoint.port, context_);
    traffic = relay(socket, outside.socket.get(), context_, checks);
    return outside.address;
  }
  const Tunnel tunnel = open_tunnel(proxy, endpoint.text());
  if (tunnel.socket) {
    traffic = relay(socket, tunnel.socket.get(), context_, checks);
  } else if (tunnel.refused && endpoint.port != 443) {
    // Most proxies refuse to tunnel to port 80, and take its requests one by one instead.
    traffic = proxy_http(socket, cat("http://", endpoint.text()), context_,
                         [&] { return proxy_filters(ThroughProxy(proxy, checks.still_allowed)); });
  } else {
    throw Error(cat("the proxy gave no tunnel: ", tunnel.failure));
  }
  return cat("proxy ", tunnel.proxy_address);
}

void NetworkBroker::close() {
  context_.closing.set();
  workers_.wait_idle(std::chrono::seconds(2));
  context_.stopped.set();
  workers_.wait_idle(Duration(200));
}

Strings NetworkBroker::report(const RunLog& log) {
  for (auto& route : routes_) {
    if (const auto usage = route.second.take_usage()) log.note(*usage);
  }
  return traffic_.flush(log);
}

}  // namespace keepup
