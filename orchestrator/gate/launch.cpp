#include "gate/launch.h"

#include "profile/commands.h"

namespace keepup {
namespace {

LaunchStatus launch_status_of(const Decision& decision) {
  if (decision.allowed) return LaunchStatus::admitted;
  if (decision.decided_by == DecidedBy::error) return LaunchStatus::failed;
  return decision.pending.empty() ? LaunchStatus::denied : LaunchStatus::pending;
}

LaunchStatus refuse_above_ceiling(Gate& gate, const Escalation& target, const std::string& place) {
  return launch_status_of(gate.record_decision(
      escalation_crossing(target), {false, DecidedBy::ceiling, cat("the system's ceiling forbids it (", place, ")")}));
}

LaunchStatus check_ceiling(Gate& gate, const Configuration& config) {
  LaunchStatus result = LaunchStatus::admitted;
  for (const Escalation& target : config.ceiling.exceeded_by(config.profile)) {
    result = std::max(result, refuse_above_ceiling(gate, target, config.ceiling.place()));
  }
  // Without the gate, the system's rules on hosts and paths would mean nothing.
  std::string hosts;
  for (const CrossingKind kind : {CrossingKind::network, CrossingKind::request}) {
    if (hosts.empty() && config.profile.network == NetworkMode::open) hosts = config.system_denial(kind);
  }
  if (!hosts.empty())
    result =
        std::max(result, refuse_above_ceiling(gate, {Escalation::Kind::network, name_of(NetworkMode::open)}, hosts));
  const std::string paths =
      config.profile.sandbox_mode == SandboxMode::full_access ? config.system_denial(CrossingKind::file_write) : "";
  if (!paths.empty())
    result = std::max(
        result, refuse_above_ceiling(gate, {Escalation::Kind::sandbox, name_of(SandboxMode::full_access)}, paths));
  return result;
}

LaunchStatus refuse_denied(Gate& gate, const Escalations& targets) {
  LaunchStatus result = LaunchStatus::admitted;
  for (const Escalation& target : targets) {
    const PolicyMatch match = evaluate_escalation(gate.policy(), target);
    if (match.effect == Effect::deny)
      result = std::max(result, launch_status_of(gate.decide(escalation_crossing(target), match)));
  }
  return result;
}

// Only the user's own layers may say anything about trusting the workspace's files, or those could trust themselves.
PolicyMatch evaluate_trust(const Policy& own_policy, const Crossing& crossing) {
  PolicyMatch match = own_policy.evaluate(crossing);
  if (match.rule != nullptr || match.effect == Effect::deny) return match;
  return {
      .effect = Effect::ask,
      .reason = cat("a file in the workspace asks for more than your own settings give: ", join(crossing.args, ", "))};
}

}  // namespace

PolicyMatch evaluate_escalation(const Policy& policy, const Escalation& escalation) {
  if (escalation.kind == Escalation::Kind::mount_writable) {
    PolicyMatch by_path = policy.evaluate(write_crossing(escalation.subject));
    if (by_path.rule != nullptr && by_path.effect == Effect::deny) return by_path;
  }
  return policy.evaluate(escalation_crossing(escalation));
}

bool needs_own_answer(const Escalation& escalation, const PolicyMatch& match, const Profile& profile) {
  return escalation.is_full_access() && match.rule == nullptr && profile.approval.asks(CrossingKind::escalation);
}

LaunchStatus admit_trust(Gate& gate, const Configuration& config, const wire::Invocation& invocation) {
  if (!config.rejection.empty()) {
    return launch_status_of(
        gate.record_decision(escalation_crossing(Escalation{Escalation::Kind::record, config.profile.name}),
                             {false, DecidedBy::roster, config.rejection}));
  }
  if (config.trust.empty()) return LaunchStatus::admitted;
  const Crossing crossing = config.trust.crossing(config.caller.workspace);
  const Policy own_policy = config.policy(false);
  const PolicyMatch match = evaluate_trust(own_policy, crossing);
  if (match.effect != Effect::deny && config.trust.answered_by(invocation.trusted_digests)) {
    return launch_status_of(gate.record_decision(
        crossing, {true, DecidedBy::trust_flag, "this exact content was trusted on the command line"}));
  }
  return launch_status_of(gate.decide(crossing, match, {.asks = config.own_approval.asks(CrossingKind::escalation)}));
}

LaunchStatus admit_sandbox(Gate& gate, const Configuration& config, const wire::Invocation& invocation, bool& asked) {
  LaunchStatus result = std::max(check_ceiling(gate, config), refuse_denied(gate, config.escalations));
  if (result == LaunchStatus::admitted) result = admit_trust(gate, config, invocation);
  if (result != LaunchStatus::admitted) return result;

  for (const Escalation& target : config.escalations) {
    const Crossing crossing = escalation_crossing(target);
    PolicyMatch match = gate.policy().evaluate(crossing);
    if (needs_own_answer(target, match, config.profile)) {
      match = {.effect = Effect::ask, .reason = "full-access is not a boundary: the command can do whatever you can"};
    }
    asked = asked || match.effect == Effect::ask;
    const bool is_users_choice = match.rule == nullptr && match.effect == Effect::allow;
    result = std::max(
        result,
        launch_status_of(is_users_choice ? gate.record_decision(crossing, {true, DecidedBy::configuration,
                                                                           "asked for by a flag or a trusted profile"})
                                         : gate.decide(crossing, match)));
    if (result > LaunchStatus::pending) break;
  }
  return result;
}

LaunchStatus admit_command(Gate& gate, const Strings& argv) {
  LaunchStatus result = LaunchStatus::admitted;
  for (const auto& [crossing, match] : gate.policy().evaluate_launch(argv)) {
    result = std::max(result, launch_status_of(gate.decide(crossing, match)));
    if (result > LaunchStatus::pending) break;
  }
  return result;
}

LaunchStatus admit_services(Gate& gate, const Profile& profile) {
  LaunchStatus result = LaunchStatus::admitted;
  for (const auto& [name, service] : profile.services) {
    for (const Strings& argv : {parse_command(service.command), parse_command(service.ready)}) {
      if (service.image.empty() && !argv.empty() && result <= LaunchStatus::pending)
        result = std::max(result, admit_command(gate, argv));
    }
  }
  return result;
}

LaunchStatus admit_bypass(Gate& gate, const Configuration& config, const Strings& argv) {
  const Escalation bypass{Escalation::Kind::bypass};
  std::string ceiling = config.ceiling.forbids_bypass() ? config.ceiling.place() : "";
  for (const CrossingKind kind : all_kinds) {
    if (ceiling.empty() && kind != CrossingKind::tool) ceiling = config.system_denial(kind);
  }
  if (!ceiling.empty()) return refuse_above_ceiling(gate, bypass, ceiling);
  const Policy& policy = gate.policy();
  for (const auto& [crossing, match] :
       {std::pair{escalation_crossing(bypass), policy.evaluate(escalation_crossing(bypass))},
        policy.evaluate_launch(argv).front()}) {
    if (match.effect == Effect::deny) return launch_status_of(gate.decide(crossing, match));
  }
  const Decision typed{true, DecidedBy::bypass_flag, "the command runs with no sandbox and no gate"};
  const LaunchStatus result = launch_status_of(gate.record_decision(escalation_crossing(bypass), typed));
  return result != LaunchStatus::admitted
             ? result
             : launch_status_of(gate.record_decision(command_crossing({argv, true}), typed));
}

bool is_trusted(const Configuration& config, const wire::Invocation& invocation, Database& database) {
  if (config.trust.empty()) return true;
  const Crossing crossing = config.trust.crossing(config.caller.workspace);
  const Effect effect = evaluate_trust(config.policy(false), crossing).effect;
  if (effect != Effect::ask) return effect == Effect::allow;
  if (config.trust.answered_by(invocation.trusted_digests)) return true;
  const auto grant = find_grant(database, {.project = config.caller.workspace}, {crossing.id()});
  return config.own_approval.asks(CrossingKind::escalation) && grant && grant->allow;
}

}  // namespace keepup
