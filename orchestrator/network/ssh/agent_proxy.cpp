#include "network/ssh/agent_proxy.h"

#include <poll.h>

#include "base/sockets.h"
#include "digest/digest.h"
#include "network/http/stream.h"
#include "network/refusal.h"
#include "network/ssh/known_hosts.h"
#include "network/ssh/sign_request.h"
#include "rules/login_crossings.h"
#include "wire/ssh_format.h"

namespace keepup {

// One connection from the sandbox, with one of its own to the agent.
class AgentProxy::Client {
 public:
  Client(AgentProxy& proxy, const SandboxPlan& plan, RelayContext& context, std::shared_ptr<Gate>& gate)
      : proxy_(proxy), plan_(plan), context_(context), gate_(gate) {}

  std::string answer(const std::string& message) {
    try {
      if (message.front() == ssh::list_keys)
        return proxy_.agent_.empty() ? cat(no_keys, ssh::sized("")) : forward(cat(ssh::list_keys));
      if (message.front() == ssh::sign) return sign(message);
      ssh::Reader reader(message);
      const std::string_view name = reader.byte() == ssh::extension ? reader.string() : "";
      if (name == "session-bind@openssh.com") return bind(reader, message);
      if (name == ssh::sign_git_extension) return sign_for_git(reader);
      if (name.empty()) throw Error("the agent only lists keys and signs");
    } catch (const Error& error) {
      gate_->record_decision(sign_crossing("agent"), {false, DecidedBy::fence, error.what()});
    }
    return cat(ssh::failure);
  }

 private:
  static constexpr char no_keys = 12;

  struct Binding {
    std::string blob;
    HostKey host;
    std::string session;
  };

  std::string forward(const std::string& message) {
    if (!agent_) agent_ = connect_unix(proxy_.agent_);
    const auto reply = agent_ && write_all(agent_.get(), ssh::sized(message))
                           ? ssh::receive(agent_.get(), [&] { return context_.wait_for(agent_.get(), POLLIN); })
                           : std::nullopt;
    if (!reply) throw Error("the user's ssh agent does not answer");
    return *reply;
  }

  // ssh tells the agent whom it has reached: the host's key, and that key's signature of the session.
  std::string bind(ssh::Reader& reader, const std::string& message) {
    const std::string blob(reader.string());
    const std::string session(reader.string());
    HostKey host = verify_host(blob, session, reader.string());
    const bool is_for_forwarding = reader.byte() != 0;
    binding_ = is_for_forwarding ? std::nullopt : std::optional(Binding{blob, std::move(host), session});
    // The agent needs it too, for keys that are limited to some hosts. One that does not know the message loses
    // nothing.
    if (!proxy_.agent_.empty()) forward(message);
    return cat(ssh::success);
  }

  // A key may have several names. The strictest rule about any of them holds.
  Crossing login_crossing(const SignRequest& request) {
    const bool is_bound = binding_ && binding_->session == request.session &&
                          (request.host_key.empty() || request.host_key == binding_->blob);
    const Policy& policy = gate_->policy();
    Strings names = is_bound
                        ? known_names(plan_.host.toolchain.known_hosts, binding_->host, proxy_.guesses(plan_, policy))
                        : Strings{};
    if (names.empty()) names.emplace_back(unknown_host);
    const auto named = [&](const std::string& host) { return sign_crossing(cat("ssh ", request.user, '@', host)); };
    Crossing crossing = named(*std::ranges::max_element(names, {}, [&](const std::string& host) {
      const PolicyMatch match = policy.evaluate(named(host));
      return match.is_restricted_by_rule() ? match.effect : Effect::allow;
    }));
    crossing.args = {"key", key_fingerprint(request.key), "host-key",
                     is_bound ? key_fingerprint(binding_->host.key) : "unproved"};
    return crossing;
  }

  std::string sign(const std::string& message) {
    const SignRequest request = parse_sign_request(message);
    if (request.kind == SignRequest::Kind::login)
      return gate_->decide(login_crossing(request)).allowed ? forward(message) : cat(ssh::failure);
    // The hash could be of either.
    for (const char* kind : {"commit", "tag"}) {
      Crossing crossing = sign_crossing(kind);
      crossing.args = {"only its hash was sent", key_fingerprint(request.key)};
      if (!gate_->decide(crossing).allowed) return cat(ssh::failure);
    }
    return forward(message);
  }

  std::string sign_for_git(ssh::Reader& reader) {
    const std::string format(reader.string());
    const std::string asked(reader.string());
    const std::string payload(reader.string());
    Crossing crossing = sign_crossing("agent");
    Decision decision;
    try {
      const GitObject object = describe_git_object(payload);
      crossing = sign_crossing(object.kind);
      crossing.args = object.summary;
      const std::string key = proxy_.git_.choose_key(format, asked);
      append_all(crossing.args, {cat(format, " key ", abridged(key, 200)), cat("sha256:", sha256_hex(payload))});
      decision = gate_->decide(crossing);
      const auto is_wanted = [&] { return !context_.is_stopped(); };
      if (decision.allowed) return cat(ssh::success, ssh::sized(proxy_.git_.sign(format, key, payload, is_wanted)));
    } catch (const Error& error) {
      decision = gate_->record_decision(crossing, {false, DecidedBy::fence, error.what()});
    }
    return cat(ssh::failure, ssh::sized(explain_refusal(*gate_, crossing, decision, plan_)));
  }

  AgentProxy& proxy_;
  const SandboxPlan& plan_;
  RelayContext& context_;
  const std::shared_ptr<Gate>& gate_;
  Fd agent_;
  std::optional<Binding> binding_;
};

AgentProxy::AgentProxy(const SandboxPlan& plan, const Caller& caller)
    : agent_(connect_unix(variable(caller.environment, "SSH_AUTH_SOCK")) ? variable(caller.environment, "SSH_AUTH_SOCK")
                                                                         : ""),
      git_(caller, plan.host) {
  const std::string& place = plan.profile.setting("ssh_agent").place;
  if (agent_.empty() && !git_.is_set_up()) {
    const std::string named = variable(caller.environment, "SSH_AUTH_SOCK");
    throw Error(cat(place, ": ",
                    named.empty() ? "SSH_AUTH_SOCK is not set" : cat("no ssh agent listens at SSH_AUTH_SOCK, ", named)),
                "start one with 'eval $(ssh-agent)', and give it a key with 'ssh-add'");
  }
  const std::string real = agent_.empty() ? "" : real_path(agent_).value_or(agent_);
  if (!real.empty() && plan.fence.mount_of(real) != nullptr && !plan.fence.is_masked(real))
    throw Error(cat(place, ": the agent's socket ", real, " is mounted, so the sandbox could use it unasked"),
                "move it, or --hide its folder");
}

void AgentProxy::note_connection(const Endpoint& endpoint) {
  constexpr std::size_t most_kept = 64;
  const std::lock_guard lock(mutex_);
  std::erase_if(connected_, [&](const Endpoint& known) { return known.text() == endpoint.text(); });
  connected_.push_front(endpoint);
  connected_.resize(std::min(connected_.size(), most_kept));
}

std::vector<Endpoint> AgentProxy::guesses(const SandboxPlan& plan, const Policy& policy) {
  std::unique_lock lock(mutex_);
  std::vector<Endpoint> all(connected_.begin(), connected_.end());
  lock.unlock();
  std::set<std::uint16_t> ports{22};
  for (const Endpoint& endpoint : all) ports.insert(endpoint.port);
  // Else a host that a rule names could be reached by its address, and go unrecognised.
  Strings names = plan.host.toolchain.ssh_hosts;
  for (const Rule& rule : policy.rules) names.push_back(rule.login.ssh_host());
  std::erase_if(names, [](const std::string& name) { return name.find_first_of("*?!%@") != std::string::npos; });
  for (const std::string& name : names) {
    for (const std::uint16_t port : ports) all.push_back({lower(name), port});
  }
  return all;
}

void AgentProxy::serve(int socket, const SandboxPlan& plan, RelayContext& context, const CurrentGate& gate) {
  Allowance::Share turn(clients_);
  if (!turn.take(1, [&] { return context.is_stopped(); })) return;
  std::shared_ptr<Gate> current;
  Client client(*this, plan, context, current);
  Stream replies(socket, context);
  while (const auto message = ssh::receive(socket, [&] { return context.wait_for(socket, POLLIN); })) {
    current = gate();
    replies.queue(ssh::sized(client.answer(*message)));
    if (!replies.drain()) return;
  }
}

}  // namespace keepup
