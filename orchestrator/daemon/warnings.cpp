#include "daemon/warnings.h"

#include "base/path.h"
#include "digest/state_names.h"
#include "gate/launch.h"
#include "git/index_watch.h"
#include "plan/unenforced.h"
#include "rules/tool_effects.h"

namespace keepup {
namespace {

// Warns of `hide` patterns that match nothing. A profile serves many projects, and most have no file for most of its
// patterns, so each is reported only once.
void add_idle_patterns(Strings& warnings, const SandboxPlan& plan, FirstTimes& given) {
  const std::set<std::string> idle(plan.host.idle_patterns.begin(), plan.host.idle_patterns.end());
  for (const Setting& setting : plan.profile.settings) {
    if (setting.key != "hide" || setting.layer == Layer::built_in || !idle.contains(setting.value)) continue;
    const bool is_mounted = plan.fence.mount_of(setting.value) != nullptr;
    if (setting.layer == Layer::flag || (is_mounted && given.is_first(cat("hide ", setting.value))))
      warnings.push_back(
          cat(setting.place, ": '", setting.written, "' matches nothing, so it hides nothing (", setting.value, ")"));
  }
}

// Warns of tracked files that stay read-only. Git's own complaint about one, "Device or resource busy", does not lead
// anyone to the cause.
void add_guarded_though_tracked(Strings& warnings, const SandboxPlan& plan, const Caller& caller, FirstTimes& given) {
  for (const std::string& path : added_by_sandboxes(caller)) {
    const Mount* mount = plan.fence.mount_of(path);
    if (mount == nullptr || mount->role != MountRole::guard || !given.is_first(cat("added ", path))) continue;
    warnings.push_back(cat(relative_to(path, caller.workspace),
                           " stays read-only, also to 'git switch', since a sandbox added it to git's index; to accept "
                           "all such files as tracked, remove ",
                           index_ledger_path(caller)));
  }
}

void add_unstaged_folders(Strings& warnings, const SandboxPlan& plan) {
  if (!plan.profile.stage) return;
  for (const std::string& folder : plan.host.writable) {
    if (!is_within(folder, plan.workspace)) {
      warnings.push_back(cat(folder, " is outside the workspace, so what is written there is not staged"));
    } else if (plan.profile.sandbox_mode == SandboxMode::read_only) {
      warnings.push_back(
          cat(folder, " stays read-only, as all of a read-only stage does; use --sandbox workspace-write"));
    }
  }
}

// A push is read only where TLS is opened. With a token that was passed in, the project's own remote would be left
// open.
void add_unread_remote(Strings& warnings, const SandboxPlan& plan, const Policy& policy) {
  const auto rule = std::ranges::find_if(
      policy.rules, [](const Rule& one) { return one.kind == CrossingKind::push && one.effect != Effect::allow; });
  if (rule == policy.rules.end() || plan.profile.network != NetworkMode::gated) return;
  try {
    const Endpoint remote = endpoint_of_url(origin_url(plan.host.git));
    if (policy.evaluate(network_crossing(remote)).effect == Effect::allow &&
        !any_matches(plan.profile.opened_hosts, remote))
      warnings.push_back(cat("the rule ", rule->name(), " is not enforced for ", remote.text(),
                             ", which has neither a credential nor a request rule"));
  } catch (const Error&) {
    // The project has no remote on the web.
  }
}

}  // namespace

Strings launch_warnings(const SandboxSpec& spec, const Policy& policy, FirstTimes& given) {
  const SandboxPlan& plan = spec.plan;
  const Caller& caller = spec.config.caller;
  Strings warnings = spec.config.warnings;
  append_all(warnings, plan.not_applied);
  if (!plan.host.git.problem.empty()) warnings.push_back(plan.host.git.problem);
  if (!caller.passed_over.empty()) {
    warnings.push_back(cat("a sandbox made the repository in ", caller.passed_over, ", so the workspace is still ",
                           caller.workspace, "; to make it a project, remove ",
                           planted_marker(caller.folders, caller.passed_over)));
  }
  std::ranges::copy(plan.host.warnings, std::back_inserter(warnings));
  append_all(warnings, unenforced_rules(policy, plan));
  add_unread_remote(warnings, plan, policy);
  add_idle_patterns(warnings, plan, given);
  add_unstaged_folders(warnings, plan);
  add_guarded_though_tracked(warnings, plan, caller, given);
  return warnings;
}

Strings exec_warnings(const Configuration& config, const Policy& policy, SandboxSession& sandbox) {
  const SandboxSpec& spec = sandbox.spec();
  Strings warnings = config.warnings;
  append_all(warnings, unenforced_rules(policy, spec.plan));
  const std::set<std::string> given(spec.warnings.begin(), spec.warnings.end());
  std::erase_if(warnings, [&](const std::string& line) { return given.contains(line); });
  for (const Escalation& target : spec.config.escalations) {
    const PolicyMatch match = evaluate_escalation(policy, target);
    if (match.effect != Effect::deny) continue;
    warnings.push_back(cat(match.rule != nullptr ? cat("the rule ", match.rule->name()) : "the policy's default",
                           " is not enforced: the sandbox was given ", target.text(), " at 'up'"));
  }
  if (!warnings.empty())
    warnings.push_back(cat("take '", spec.name, "' down and up to apply what has changed since it came up"));
  if (policy.restricts_programs() && sandbox.has_unwatched_programs() && sandbox.warnings().is_first("command rules")) {
    const auto rule = std::ranges::find_if(
        policy.rules, [](const Rule& one) { return one.kind == CrossingKind::command && one.effect != Effect::allow; });
    warnings.push_back(cat("the rule ", rule->name(), " does not reach what earlier commands left running; take '",
                           spec.name, "' down and up to end that"));
  }
  return warnings;
}

void tell_warnings(const Strings& warnings, const RunContext& run) {
  constexpr std::size_t most_shown = 20;
  for (std::size_t i = 0; i < std::min(warnings.size(), most_shown); ++i)
    run.client->tell(cat("warning: ", run.gate->log().redact(warnings[i])));
  if (warnings.size() > most_shown) run.client->tell(cat("and ", warnings.size() - most_shown, " more warnings"));
}

}  // namespace keepup
