#include "gate/launch.h"

#include "engine/docker_config.h"
namespace keepup {
namespace {

Admission admission_of(const Ruling& ruling) {
  if (ruling.allowed) return Admission::admitted;
  if (ruling.decided_by == "error") return Admission::failed;
  return ruling.pending.empty() ? Admission::denied : Admission::pending;
}

Admission refuse_above_ceiling(Gate& gate, const std::string& target, const std::string& place) {
  return admission_of(gate.impose(escalation_crossing(target),
                                  {false, "ceiling", cat("the system's ceiling forbids it (", place, ")")}));
}

Admission check_ceiling(Gate& gate, const Configuration& config) {
  Admission result = Admission::admitted;
  for (const std::string& target : config.ceiling.exceeded_by(config.profile)) {
    result = std::max(result, refuse_above_ceiling(gate, target, config.ceiling.place()));
  }
  // Without the gate, the system's rules on hosts and paths would mean nothing.
  const std::string hosts = config.profile.network == NetworkMode::open ? config.system_denial(Kind::network) : "";
  if (!hosts.empty()) result = std::max(result, refuse_above_ceiling(gate, "network:open", hosts));
  const std::string paths = config.profile.fence == Fence::full_access ? config.system_denial(Kind::file_write) : "";
  if (!paths.empty()) result = std::max(result, refuse_above_ceiling(gate, "sandbox:full-access", paths));
  return result;
}

Admission refuse_denied(Gate& gate, const Strings& targets) {
  Admission result = Admission::admitted;
  for (const std::string& target : targets) {
    const Judgement judgement = judge_escalation(gate.policy(), target);
    if (judgement.decision == Decision::deny)
      result = std::max(result, admission_of(gate.decide(escalation_crossing(target), judgement)));
  }
  return result;
}

// Only the user's own layers may say anything about trusting the workspace's files.
Judgement judge_trust(const Policy& own_policy, const Crossing& crossing) {
  Judgement judgement = own_policy.judge(crossing);
  if (judgement.rule != nullptr || judgement.decision == Decision::deny) return judgement;
  return {
      .decision = Decision::ask,
      .reason = cat("a file in the workspace asks for more than your own settings give: ", join(crossing.args, ", "))};
}

}  // namespace

// A folder that is mounted writable never meets the gate again, so a `deny` on its path has to refuse the mount.
Judgement judge_escalation(const Policy& policy, const std::string& target) {
  constexpr std::string_view writable = "mount:rw:";
  if (target.starts_with(writable)) {
    Judgement by_path = policy.judge(write_crossing(target.substr(writable.size())));
    if (by_path.rule != nullptr && by_path.decision == Decision::deny) return by_path;
  }
  return policy.judge(escalation_crossing(target));
}

SandboxPlan plan_for(const Configuration& config) {
  return plan_sandbox(config.profile, config.site,
                      inspect_host(config.profile, config.site, known_engine_socket(config.site.environment)));
}

Admission admit_trust(Gate& gate, const Configuration& config, const wire::Invocation& invocation) {
  if (!config.rejection.empty()) {
    return admission_of(
        gate.impose(escalation_crossing(cat("record:", config.profile.name)), {false, "roster", config.rejection}));
  }
  if (config.trust.empty()) return Admission::admitted;
  const Crossing crossing = config.trust.crossing(config.site.workspace);
  const Policy own_policy = config.policy(false);
  const Judgement judgement = judge_trust(own_policy, crossing);
  if (judgement.decision != Decision::deny && config.trust.answered_by(invocation.trusted_digests)) {
    return admission_of(
        gate.impose(crossing, {true, "flag:--trust", "this exact content was trusted on the command line"}));
  }
  return admission_of(gate.decide(crossing, judgement, {.asks = config.own_approval.asks(Kind::escalation)}));
}

Admission admit_sandbox(Gate& gate, const Configuration& config, const wire::Invocation& invocation, bool& asked) {
  Admission result = std::max(check_ceiling(gate, config), refuse_denied(gate, config.escalations));
  if (result == Admission::admitted) result = admit_trust(gate, config, invocation);
  if (result != Admission::admitted) return result;

  for (const std::string& target : config.escalations) {
    const Crossing crossing = escalation_crossing(target);
    Judgement judgement = gate.policy().judge(crossing);
    if (target == "sandbox:full-access" && judgement.rule == nullptr &&
        config.profile.approval.asks(Kind::escalation)) {
      judgement = {.decision = Decision::ask,
                   .reason = "full-access is not a boundary: the command can do whatever you can"};
    }
    asked = asked || judgement.decision == Decision::ask;
    const bool own_answer = judgement.rule == nullptr && judgement.decision == Decision::allow;
    result =
        std::max(result, admission_of(own_answer ? gate.impose(crossing, {true, "configuration",
                                                                          "asked for by a flag or a trusted profile"})
                                                 : gate.decide(crossing, judgement)));
    if (result > Admission::pending) break;
  }
  return result;
}

Admission admit_command(Gate& gate, const Strings& argv) {
  Admission result = Admission::admitted;
  for (const auto& [crossing, judgement] : gate.policy().judge_launch(argv)) {
    result = std::max(result, admission_of(gate.decide(crossing, judgement)));
    if (result > Admission::pending) break;
  }
  return result;
}

Admission admit_bypass(Gate& gate, const Configuration& config, const Strings& argv) {
  const std::string bypass = "bypass";
  std::string ceiling = config.ceiling.forbids_bypass() ? config.ceiling.place() : "";
  for (const Kind kind : all_kinds) {
    if (ceiling.empty() && kind != Kind::tool) ceiling = config.system_denial(kind);
  }
  if (!ceiling.empty()) return refuse_above_ceiling(gate, bypass, ceiling);
  const Policy& policy = gate.policy();
  for (const auto& [crossing, judgement] :
       {std::pair{escalation_crossing(bypass), policy.judge(escalation_crossing(bypass))},
        policy.judge_launch(argv).front()}) {
    if (judgement.decision == Decision::deny) return admission_of(gate.decide(crossing, judgement));
  }
  const Ruling typed{true, "flag:--dangerously-bypass-approvals-and-sandbox",
                     "the command runs with no sandbox and no gate"};
  const Admission result = admission_of(gate.impose(escalation_crossing(bypass), typed));
  return result != Admission::admitted ? result : admission_of(gate.impose(command_crossing({argv, true}), typed));
}

bool is_trusted(const Configuration& config, const wire::Invocation& invocation, Database& database) {
  if (config.trust.empty()) return true;
  const Crossing crossing = config.trust.crossing(config.site.workspace);
  const Decision decision = judge_trust(config.policy(false), crossing).decision;
  if (decision != Decision::ask) return decision == Decision::allow;
  if (config.trust.answered_by(invocation.trusted_digests)) return true;
  const auto grant = find_grant(database, {.project = config.site.workspace}, {crossing.id()});
  return config.own_approval.asks(Kind::escalation) && grant && grant->allow;
}

}  // namespace keepup
