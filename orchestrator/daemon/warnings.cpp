#include "daemon/warnings.h"

#include "base/path.h"
#include "gate/launch.h"
#include "plan/unenforced.h"
#include "profile/host/index_watch.h"

namespace keepup {
namespace {

// A profile serves many projects, and most have no file for most of its patterns, so it is told of each once.
void add_idle_patterns(Strings& warnings, const SandboxPlan& plan, Daemon& daemon) {
  const std::set<std::string> idle(plan.host.idle_patterns.begin(), plan.host.idle_patterns.end());
  for (const Setting& setting : plan.profile.settings) {
    if (setting.key != "hide" || setting.layer == Layer::built_in || !idle.contains(setting.value)) continue;
    const bool is_mounted = mount_holding(plan.mounts, setting.value) != nullptr;
    if (setting.layer == Layer::flag || (is_mounted && daemon.first_warning(cat("hide ", setting.value))))
      warnings.push_back(
          cat(setting.place, ": '", setting.written, "' matches nothing, so it hides nothing (", setting.value, ")"));
  }
}

// Git's own complaint about such a file, "Device or resource busy", does not lead anyone to the cause.
void add_guarded_though_tracked(Strings& warnings, const SandboxPlan& plan, const Site& site, Daemon& daemon) {
  for (const std::string& path : added_by_sandboxes(site)) {
    const Mount* mount = mount_holding(plan.mounts, path);
    if (mount == nullptr || mount->role != MountRole::guard || !daemon.first_warning(cat("added ", path))) continue;
    warnings.push_back(cat(relative_to(path, site.workspace),
                           " stays read-only, also to 'git switch', since a sandbox added it to git's index; to accept "
                           "all such files as tracked, remove ",
                           index_ledger_path(site)));
  }
}

}  // namespace

Strings launch_warnings(const Launched& launched, const Policy& policy, Daemon& daemon) {
  const SandboxPlan& plan = launched.plan;
  const Site& site = launched.config.site;
  Strings warnings = launched.config.warnings;
  if (!plan.host.git.problem.empty()) warnings.push_back(plan.host.git.problem);
  if (!site.passed_over.empty()) {
    warnings.push_back(cat("a sandbox made the repository in ", site.passed_over, ", so the workspace is still ",
                           site.workspace, "; to make it a project, remove ",
                           planted_marker(site.folders, site.passed_over)));
  }
  std::ranges::copy(plan.host.warnings, std::back_inserter(warnings));
  std::ranges::move(unenforced_rules(policy, plan), std::back_inserter(warnings));
  add_idle_patterns(warnings, plan, daemon);
  add_guarded_though_tracked(warnings, plan, site, daemon);
  return warnings;
}

Strings exec_warnings(const Configuration& config, const Policy& policy, Sandbox& sandbox) {
  const Launched& launched = sandbox.launched();
  Strings warnings = config.warnings;
  std::ranges::move(unenforced_rules(policy, launched.plan), std::back_inserter(warnings));
  const std::set<std::string> given(launched.warnings.begin(), launched.warnings.end());
  std::erase_if(warnings, [&](const std::string& line) { return given.contains(line); });
  for (const std::string& target : launched.config.escalations) {
    const Judgement judgement = judge_escalation(policy, target);
    if (judgement.decision != Decision::deny) continue;
    warnings.push_back(
        cat(judgement.rule != nullptr ? cat("the rule ", judgement.rule->name()) : "the policy's default",
            " is not enforced: the sandbox was given ", target, " at 'up'"));
  }
  if (!warnings.empty())
    warnings.push_back(cat("take '", launched.name, "' down and up to apply what has changed since it came up"));
  if (policy.restricts_programs() && sandbox.has_unwatched_programs() && sandbox.first_warning("command rules")) {
    const auto rule = std::ranges::find_if(
        policy.rules, [](const Rule& one) { return one.kind == Kind::command && one.decision != Decision::allow; });
    warnings.push_back(cat("the rule ", rule->name(), " does not reach what earlier commands left running; take '",
                           launched.name, "' down and up to end that"));
  }
  return warnings;
}

void tell_warnings(const Strings& warnings, const Call& call) {
  constexpr std::size_t most_shown = 20;
  for (std::size_t i = 0; i < std::min(warnings.size(), most_shown); ++i)
    call.client->tell(cat("warning: ", call.gate->settings().redact(warnings[i])));
  if (warnings.size() > most_shown) call.client->tell(cat("and ", warnings.size() - most_shown, " more warnings"));
}

}  // namespace keepup
