#include "network/network_broker.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include "base/sockets.h"
#include "network/go_proxy.h"
#include "network/http/proxy.h"
#include "network/refusal.h"
#include "network/upstream.h"
#include "profile/recipe.h"
#include "rules/tls_hello.h"

namespace keepup {
namespace {

// Ends plain HTTP through the caller's proxy once the connection's grants no longer stand.
class WhileAllowed : public ProxyFilter {
 public:
  explicit WhileAllowed(const std::function<bool()>& still_allowed) : still_allowed_(still_allowed) {}

  bool is_still_allowed() const override { return !still_allowed_ || still_allowed_(); }

 private:
  const std::function<bool()>& still_allowed_;
};

// The guest could send any descriptor.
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

// True when no rule is about the host as a whole, and one allows some of its requests.
bool is_left_to_request_rules(const Policy& policy, const Endpoint& endpoint) {
  const PolicyMatch match = policy.evaluate(network_crossing(endpoint));
  return match.rule == nullptr && match.effect != Effect::allow &&
         std::ranges::any_of(policy.rules, [&](const Rule& rule) {
           const auto& host = rule.login.host();
           return rule.kind == CrossingKind::request && rule.effect == Effect::allow && host && host->matches(endpoint);
         });
}

}  // namespace

NetworkBroker::NetworkBroker(const SandboxPlan& plan, const Caller& caller, Logins logins,
                             const HostPath& shared_folder, CurrentGate gate)
    : plan_(plan),
      caller_(caller),
      logins_(std::move(logins)),
      gate_(std::move(gate)),
      opened_(plan, caller, logins_.keyring.get(), gate_),
      context_(plan.profile.limits.egress) {
  for (const auto& [port, name] : plan.route_ports) routes_.try_emplace(port, name, plan.profile, caller.environment);
  opened_.share_trust(shared_folder);
}

NetworkBroker::~NetworkBroker() {
  context_.closing.set();
  context_.stopped.set();
}

void NetworkBroker::start(const Endpoint& endpoint, Fd socket, std::function<void(int)> work) {
  if (!has_socket_option(socket.get(), SO_PROTOCOL, IPPROTO_TCP)) return;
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

void NetworkBroker::on_agent_connection(Fd socket) {
  if (!logins_.agent || !has_socket_option(socket.get(), SO_DOMAIN, AF_UNIX) ||
      !has_socket_option(socket.get(), SO_TYPE, SOCK_STREAM))
    return;
  workers_.start([this, shared = std::make_shared<Fd>(std::move(socket))] {
    logins_.agent->serve(shared->get(), plan_, context_, gate_);
  });
}

void NetworkBroker::on_published(std::uint16_t port, Fd inside, Fd outside) {
  if (!has_socket_option(outside.get(), SO_PROTOCOL, IPPROTO_TCP)) return;
  const Endpoint endpoint{"(published)", port};
  start(endpoint, std::move(inside), [this, endpoint, visitor = std::make_shared<Fd>(std::move(outside))](int fd) {
    attend(endpoint, fd, [&] {
      Traffic traffic = relay(fd, visitor->get(), context_, {});
      traffic.address = "127.0.0.1";
      return traffic;
    });
  });
}

void NetworkBroker::refuse_over_egress(const Endpoint& endpoint) {
  gate_()->record_decision(
      network_crossing(endpoint),
      {false, DecidedBy::budget, cat("limits.egress (", format_size(plan_.profile.limits.egress), ") is spent")});
}

void NetworkBroker::attend(const Endpoint& endpoint, int socket, const std::function<Traffic()>& work) {
  const auto began = Clock::now();
  Traffic traffic;
  try {
    traffic = work();
  } catch (const Refusal& refusal) {
    return refuse_connection(socket, refusal.message);
  } catch (const Objection& objection) {
    const std::shared_ptr<Gate> gate = gate_();
    const Crossing crossing = network_crossing(endpoint);
    const Decision decision = gate->record_decision(crossing, {false, DecidedBy::fence, objection.reason});
    return refuse_connection(socket, explain_refusal(*gate, crossing, decision, plan_));
  } catch (const Error& error) {
    reset_on_close(socket);
    traffic.failure = error.what();
  }
  traffic_.add(endpoint, traffic, began);
  if (traffic.over_egress) refuse_over_egress(endpoint);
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
  if (const auto route = routes_.find(port); route != routes_.end())
    return attend(route->second.endpoint(), socket, [&] { return route->second.serve(socket, context_, gate_); });
  if (port == plan_.go_proxy_port) {
    const GoProxy proxy(plan_.profile, caller_.environment);
    return attend(proxy.endpoint(), socket, [&] { return proxy.serve(socket, context_, gate_); });
  }
  const std::uint16_t outside = std::ranges::find(plan_.profile.host_ports, port, &PortPair::inside)->host;
  attend({"localhost", outside}, socket, [&] { return serve_host_port(outside, socket); });
}

Traffic NetworkBroker::serve_host_port(std::uint16_t port, int socket) {
  const std::shared_ptr<Gate> gate = gate_();
  const Crossing crossing = network_crossing({"localhost", port});
  const PolicyMatch match = gate->policy().evaluate(crossing);
  const Decision decision =
      match.is_restricted_by_rule()
          ? gate->decide(crossing, match)
          : gate->record_decision(crossing, {true, DecidedBy::configuration, "a host port of the profile"});
  if (!decision.allowed) throw Refusal{403, explain_refusal(*gate, crossing, decision, plan_)};
  for (const char* name : {"localhost", "127.0.0.1"}) {
    if (logins_.agent) logins_.agent->note_connection({name, port});
    if (opened_.has({name, port}, gate->policy()))
      return opened_.serve(socket, {.endpoint = {name, port}, .is_host_port = true, .admit_host = [] { return true; }},
                           context_);
  }
  return carry(crossing.endpoint, Destination::Naming::host_port, socket, {});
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
  if (opened_.has({*name, endpoint.port}, gate_()->policy())) {
    const std::string why = cat("its requests are read, so it cannot be reached by way of ", endpoint.host);
    return gate_()->record_decision(network_crossing({*name, endpoint.port}), {false, DecidedBy::fence, why}).allowed;
  }
  const Decision decision = gate_()->decide(network_crossing({*name, endpoint.port}));
  if (decision.grant != 0) grants.push_back(decision.grant);
  return decision.allowed;
}

bool NetworkBroker::admit_host(Gate& gate, const Endpoint& endpoint, std::vector<std::int64_t>& grants) {
  const Crossing crossing = network_crossing(endpoint);
  const PolicyMatch match = gate.policy().evaluate(crossing);
  const Decision decision = decide(gate, crossing, match);
  if (!decision.allowed) throw Refusal{403, explain_refusal(gate, crossing, decision, plan_)};
  if (decision.grant != 0) add_unique(grants, decision.grant);
  if (logins_.agent) logins_.agent->note_connection(endpoint);
  // An open network still does not include the host's own services.
  return plan_.profile.network == NetworkMode::open ? plan_.profile.host_addresses.contains(endpoint.host)
                                                    : names_exactly(match, decision, endpoint);
}

void NetworkBroker::serve_crossing(const Endpoint& endpoint, int socket) {
  const std::shared_ptr<Gate> gate = gate_();
  if (context_.egress_spent()) {
    refuse_over_egress(endpoint);
    return reset_on_close(socket);
  }
  std::vector<std::int64_t> grants;
  RelayChecks checks{.opening = [&](std::string_view opening) {
    return plan_.profile.network == NetworkMode::open ? std::optional(true)
                                                      : check_server_name(opening, endpoint, grants);
  }};
  if (gate->asks_about(CrossingKind::network)) {
    checks.still_allowed = [&] {
      return std::ranges::all_of(grants, [&](std::int64_t grant) { return gate->grants().stands(grant); });
    };
  }
  attend(endpoint, socket, [&] {
    const bool is_opened = opened_.has(endpoint, gate->policy());
    if (is_opened && is_left_to_request_rules(gate->policy(), endpoint)) {
      const auto admit = [&] { return admit_host(*gate_(), endpoint, grants); };
      return opened_.serve(socket, {endpoint, false, true, admit, checks.still_allowed}, context_);
    }
    const bool is_named = admit_host(*gate, endpoint, grants);
    if (is_opened)
      return opened_.serve(socket, {endpoint, false, false, [&] { return is_named; }, checks.still_allowed}, context_);
    return carry(endpoint, is_named ? Destination::Naming::exact : Destination::Naming::wildcard, socket, checks);
  });
}

Traffic NetworkBroker::carry(const Endpoint& endpoint, Destination::Naming naming, int socket,
                             const RelayChecks& checks) {
  const auto destination = [&](bool is_plain) {
    return Destination(endpoint, is_plain ? Destination::Scheme::http : Destination::Scheme::https, naming,
                       plan_.profile, caller_.environment);
  };
  const Upstream outside = destination(endpoint.port == 80).open(context_);
  // A proxy that makes no tunnel to this port may take its requests one by one.
  if (!outside.socket)
    return proxy_http(socket, context_,
                      {destination(true), [&] { return proxy_filters(WhileAllowed(checks.still_allowed)); }});
  Traffic traffic = relay(socket, outside.socket.get(), context_, checks);
  traffic.address = outside.address;
  return traffic;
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
