#include "daemon/apply.h"

#include "daemon/report_changes.h"
#include "gate/advice.h"
#include "plan/prepare.h"
#include "workspace/history/guarded_paths.h"
#include "workspace/stage/apply.h"

namespace keepup {
namespace {

// The stage's own launch, with this call's environment and flags on top.
wire::Invocation invocation_for(const StagedLaunch& stage, wire::Invocation call, const std::string& workspace) {
  call.folder = best_effort::is_folder(stage.folder) ? stage.folder : workspace;
  if (call.profile.empty()) call.profile = stage.profile;
  call.overrides.insert(call.overrides.begin(), stage.overrides.begin(), stage.overrides.end());
  append_all(call.trusted_digests, stage.trusted_digests);
  return call;
}

}  // namespace

std::set<std::string> decide_paths(const StageApplication& application, const SandboxPlan& plan,
                                   const std::set<std::string>& guarded, Gate& gate) {
  std::set<std::string> refused;
  for (const auto& [key, change] : application.listed()) {
    const std::string path = path_for(key, plan.workspace);
    Crossing crossing = write_crossing(path);
    crossing.tool = "keepup apply";
    crossing.args = {change.change == wire::ChangeKind::deleted ? "remove" : "write", path};
    const PolicyMatch match = gate.policy().evaluate(crossing);
    // A symlink in place of a folder would decide what a protected path beneath it leads to.
    const bool is_protected = change.is_protected || is_under_any(path, guarded) ||
                              (application.makes_a_file(key) && !beneath(guarded, path).empty());
    const bool is_allowed =
        plan.fence.is_hidden(path)
            ? gate.record_decision(crossing, {false, DecidedBy::fence, "the path is hidden"}).allowed
            : (!is_protected && !match.is_restricted_by_rule()) || gate.decide(crossing, match).allowed;
    if (!is_allowed) refused.insert(key);
  }
  return refused;
}

wire::HistoryReport apply_stage(const wire::HistoryRequest& request, RunContext& run, ProjectHistory& history) {
  std::optional<ProjectHistory::Turn> turn(history);
  StageApplication application(history, request);
  // Nobody is asked about what could not land anyway.
  if (wire::HistoryReport trial = application.land({}, true); trial.status != 0 || request.dry_run) return trial;
  turn.reset();

  const wire::Invocation& invocation = run.launch.invocation =
      invocation_for(application.launch(), request.invocation, history.workspace());
  try {
    Configuration config = load_configuration(invocation);
    if (config.caller.workspace != history.workspace())
      throw Error(cat("the stage was made for ", history.workspace(), ", which is no longer a workspace"),
                  "bring its repository back");
    // No sandbox starts, so its secrets and other folders need not be there any more.
    config.profile.routes.clear();
    config.profile.credentials.clear();
    config.profile.writable.clear();
    config.profile.readable.clear();
    config.profile.cwd.clear();
    const SandboxPlan plan = plan_for(config);
    const std::string id = new_run_id();
    run.begin({plan.workspace, id, id}, config, describe(plan));
    run.gate->log().flush();
    Gate& gate = *run.gate;
    // Only the rules that tighten are taken from files that are not trusted.
    if (!is_trusted(config, invocation, run.state.database())) gate.adopt(config.policy(false));
    turn.emplace(history);
    const std::set<std::string> guarded = guarded_paths(plan, history.baseline(workspace_tree).index);
    turn.reset();
    const std::set<std::string> refused = decide_paths(application, plan, guarded, gate);
    if (run.client->is_gone()) throw Error("the caller left before anything was applied");
    const std::vector<DecidedCrossing> denials = gate.denials();
    const bool waits =
        std::ranges::any_of(denials, [](const DecidedCrossing& one) { return !one.decision.pending.empty(); });

    wire::HistoryReport report{.status = exit_status::pending};
    if (!waits) {
      turn.emplace(history);
      report = application.land(refused, false);
      turn.reset();
    }
    const bool has_landed = report.status == 0;
    if (has_landed) gate.log().note(history_event("apply", report, history.workspace()));
    if (has_landed && !refused.empty()) report.status = exit_status::denied;
    // No flag of `run` would help here.
    std::ranges::copy_if(explain_denials(denials, setting_of(plan)), std::back_inserter(report.notes),
                         [](const std::string& line) { return !has_text(line, "allow it"); });
    if (!refused.empty())
      report.notes.emplace_back(has_landed ? "what was denied stays in the stage" : "nothing was changed");
    gate.finish(has_landed, true);
    gate.log().note(ExitEvent{report.status, has_landed ? wire::Outcome::exited : wire::Outcome::refused});
    return report;
  } catch (const std::exception& error) {
    run.fail(error);
    throw;
  }
}

}  // namespace keepup
