#include "broker/network_broker.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include "base/sockets.h"
#include "broker/forward.h"
#include "broker/go_proxy.h"
#include "broker/outside.h"
#include "rules/proxy.h"
#include "rules/tls_hello.h"

namespace keepup {
namespace {

// Thrown when every address of an allowed name is off limits.
struct Objection {
  std::string reason;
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

// A person who answered saw the very name. A wildcard or a default stands for names that nobody has looked at.
bool names_exactly(const Judgement& judgement, const Ruling& ruling, const Endpoint& endpoint) {
  return ruling.grant != 0 || std::ranges::any_of(judgement.matches, [&](const Rule* rule) {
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
    : plan_(plan), caller_(caller), gate_(std::move(gate)), wiring_(plan.profile.limits.egress) {
  for (const auto& [port, name] : plan.route_ports) routes_.try_emplace(port, name, plan.profile, caller);
}

NetworkBroker::~NetworkBroker() {
  wiring_.closing.set();
  wiring_.stopped.set();
}

void NetworkBroker::start(const Endpoint& endpoint, Fd socket, std::function<void(int)> work) {
  if (!is_tcp_socket(socket)) return;
  const auto shared = std::make_shared<Fd>(std::move(socket));
  if (workers_.start([shared, job = std::move(work)] { job(shared->get()); })) return;
  reset_on_close(shared->get());
  gate_()->impose(network_crossing(endpoint),
                  {false, "limit", cat("the sandbox already has ", most_connections, " connections open")});
}

void NetworkBroker::on_connection(const wire::Connection& connection, Fd socket) {
  const std::uint16_t port = connection.port;
  if (connection.host.empty() && contains(plan_.setup.served_ports, port)) {
    return start({"localhost", port}, std::move(socket), [this, port](int fd) { serve_port(port, fd); });
  }
  const auto host = host_or_nothing(connection.host);
  const Endpoint endpoint{host ? *host : gate_()->settings().redact(connection.host).substr(0, 255), port};
  if (host && plan_.setup.outbound == wire::Outbound::hand_over) {
    return start(endpoint, std::move(socket), [this, endpoint](int fd) { serve_crossing(endpoint, fd); });
  }
  reset_on_close(socket.get());
  gate_()->impose(network_crossing(endpoint), host ? Ruling{false, "network:none", "the sandbox has no network"}
                                                   : Ruling{false, "fence", "not a valid host name"});
}

void NetworkBroker::on_published(std::uint16_t port, Fd inside, Fd outside) {
  const Endpoint endpoint{"(published)", port};
  start(endpoint, std::move(inside), [this, endpoint, visitor = std::make_shared<Fd>(std::move(outside))](int fd) {
    const auto began = Clock::now();
    const Traffic traffic = relay(fd, visitor->get(), wiring_, {});
    traffic_.add(endpoint, "127.0.0.1", traffic, began);
    if (traffic.over_egress) refuse_over_egress(endpoint);
  });
}

void NetworkBroker::refuse_over_egress(const Endpoint& endpoint) {
  gate_()->impose(network_crossing(endpoint),
                  {false, "budget", cat("limits.egress (", format_size(plan_.profile.limits.egress), ") is spent")});
}

void NetworkBroker::serve_port(std::uint16_t port, int socket) {
  const auto began = Clock::now();
  Endpoint endpoint{"localhost", port};
  Traffic traffic;
  if (const auto route = routes_.find(port); route != routes_.end()) {
    endpoint = route->second.endpoint();
    traffic = route->second.serve(socket, wiring_, gate_);
    traffic_.add(endpoint, "", traffic, began);
  } else if (port == plan_.go_proxy_port) {
    const GoProxy proxy(plan_.profile, caller_);
    endpoint = proxy.endpoint();
    traffic = proxy.serve(socket, wiring_, gate_);
    traffic_.add(endpoint, "", traffic, began);
  } else {
    const std::shared_ptr<Gate> gate = gate_();
    const Crossing crossing = network_crossing(endpoint);
    const Judgement judgement = gate->policy().judge(crossing);
    const bool restricted = judgement.rule != nullptr && judgement.decision != Decision::allow;
    const Ruling ruling = restricted ? gate->decide(crossing, judgement)
                                     : gate->impose(crossing, {true, "configuration", "a host port of the profile"});
    if (!ruling.allowed) return reset_on_close(socket);
    try {
      const Outside outside = connect_outside({"127.0.0.1", "::1"}, port, wiring_);
      traffic = relay(socket, outside.socket.get(), wiring_, {});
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
        ->impose(network_crossing(endpoint), {false, "fence", "its TLS hello does not name one valid server"})
        .allowed;
  if (*name == endpoint.host) return true;
  const Ruling ruling = gate_()->decide(network_crossing({*name, endpoint.port}));
  if (ruling.grant != 0) grants.push_back(ruling.grant);
  return ruling.allowed;
}

void NetworkBroker::serve_crossing(const Endpoint& endpoint, int socket) {
  const std::shared_ptr<Gate> gate = gate_();
  const Crossing crossing = network_crossing(endpoint);
  if (wiring_.egress_spent()) {
    refuse_over_egress(endpoint);
    return reset_on_close(socket);
  }
  const Judgement judgement = gate->policy().judge(crossing);
  const bool is_open = plan_.profile.network == NetworkMode::open;
  const Ruling ruling = is_open ? gate->impose(crossing, {true, "network:open", "the network is open"})
                                : gate->decide(crossing, judgement);
  if (!ruling.allowed) return reset_on_close(socket);
  // An open network still does not include the host's own services.
  const bool is_named =
      is_open ? plan_.profile.host_addresses.contains(endpoint.host) : names_exactly(judgement, ruling, endpoint);

  std::vector<std::int64_t> grants;
  if (ruling.grant != 0) grants.push_back(ruling.grant);
  RelayChecks checks{.opening = [&](std::string_view opening) {
    return is_open ? std::optional(true) : check_server_name(opening, endpoint, grants);
  }};
  if (gate->settings().dial.asks(Kind::network)) {
    checks.still_allowed = [&] {
      return std::ranges::all_of(grants, [&](std::int64_t grant) { return grant_stands(gate->database(), grant); });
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
    gate->impose(crossing, {false, "fence", refused.reason});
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
    const Outside outside = connect_outside(addresses, endpoint.port, wiring_);
    traffic = relay(socket, outside.socket.get(), wiring_, checks);
    return outside.address;
  }
  const Tunnel tunnel = open_tunnel(proxy, endpoint.text());
  if (tunnel.socket) {
    traffic = relay(socket, tunnel.socket.get(), wiring_, checks);
  } else if (tunnel.refused && endpoint.port != 443) {
    traffic = forward_through_proxy(socket, cat("http://", endpoint.text()), proxy, wiring_, checks.still_allowed);
  } else {
    throw Error(cat("the proxy gave no tunnel: ", tunnel.failure));
  }
  return cat("proxy ", tunnel.proxy_address);
}

void NetworkBroker::close() {
  wiring_.closing.set();
  workers_.wait_idle(std::chrono::seconds(2));
  wiring_.stopped.set();
  workers_.wait_idle(Duration(200));
}

Strings NetworkBroker::report(Gate& gate) {
  for (auto& route : routes_) {
    if (const Json usage = route.second.take_usage(); !usage.is_null()) gate.note("route", usage);
  }
  return traffic_.flush(gate);
}

}  // namespace keepup
