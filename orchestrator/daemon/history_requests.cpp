#include "daemon/history_requests.h"

#include "daemon/apply.h"
#include "daemon/history_launch.h"
#include "daemon/report_changes.h"
#include "digest/state_names.h"
#include "host/cache_folder.h"
#include "plan/prepare.h"
#include "store/log.h"
#include "wire/codec.h"
#include "workspace/history/cleaning.h"
#include "workspace/history/diff.h"
#include "workspace/history/expiry.h"
#include "workspace/history/readiness.h"
#include "workspace/history/undo.h"
#include "workspace/setup/setup_folder.h"
#include "workspace/stage/apply.h"

namespace keepup {
namespace {

using wire::HistoryVerb;

// A run may have removed the `.git` that made a folder above this one the workspace.
Caller caller_with_history(const wire::Invocation& invocation, const Histories& histories) {
  Caller caller = locate_caller(invocation.folder, to_environment(invocation.environment));
  if (is_work_tree(caller.workspace)) return caller;
  for (std::string above = caller.workspace; above != "/" && above != caller.folders.home; above = parent_of(above)) {
    if (!histories.exists_for(above)) continue;
    caller.workspace = above;
    break;
  }
  return caller;
}

class HistoryService {
 public:
  HistoryService(const wire::HistoryRequest& request, RunContext& run, Histories& histories)
      : request_(request),
        run_(run),
        histories_(histories),
        caller_(caller_with_history(request.invocation, histories)) {}

  wire::HistoryReport serve(int patch_file) {
    if (request_.verb == HistoryVerb::checkpoint) return checkpoint();
    if (request_.verb == HistoryVerb::clean) return clean();
    // With no history on disk, an empty one in memory gives the same answers.
    const auto history = histories_.exists_for(caller_.workspace)
                             ? histories_.of(caller_.workspace)
                             : std::make_shared<ProjectHistory>(caller_.workspace, "");
    // What is still running has changed things too.
    if (request_.verb == HistoryVerb::list) {
      histories_.cut_background(caller_.workspace);
    } else {
      histories_.cut(caller_.workspace);
    }
    std::optional<ProjectHistory::Turn> turn(*history);
    Strings notes = catch_up(*history);
    wire::HistoryReport report;
    if (request_.verb == HistoryVerb::list) report = list(*history);
    if (request_.verb == HistoryVerb::diff) report = diff_steps(*history, request_, patch_file);
    if (request_.verb == HistoryVerb::undo) report = undo_steps(*history, request_, id_);
    if (request_.verb == HistoryVerb::discard) report = discard_stage(*history, request_);
    turn.reset();
    if (request_.verb == HistoryVerb::apply) return apply_stage(request_, run_, *history);
    const bool has_acted = report.status == 0 && !request_.dry_run;
    if (has_acted && request_.verb == HistoryVerb::undo) log_action("undo", report, caller_.workspace);
    if (request_.verb == HistoryVerb::discard) log_action("discard", report, caller_.workspace);
    append_all(report.notes, std::move(notes));
    return report;
  }

 private:
  // Neither failure may stand in the way of an undo.
  Strings catch_up(ProjectHistory& history) const {
    try {
      recover_steps(history);
      remove_spent_stages(history);
      expire_steps(history, load_history_limits(caller_));
      return {};
    } catch (const Error& error) {
      // The default would then be an earlier run than the one that the user has in mind.
      const auto is_lost = [&](const Step& step) { return history.abandoned_at_ns(step).has_value(); };
      if (request_.verb != HistoryVerb::list && request_.step.empty() &&
          std::ranges::any_of(history.steps().unfinished(), is_lost))
        throw error.at("the last run's changes cannot be recorded yet");
      return {cat("warning: ", error.what())};
    }
  }

  wire::HistoryReport list(ProjectHistory& history) const {
    wire::HistoryReport report;
    for (const Step& step : history.steps().closed()) {
      if (request_.all || step.kind != StepKind::outside) report.steps.push_back(step.summary());
    }
    return report;
  }

  wire::HistoryReport checkpoint() const {
    wire::HistoryReport report;
    if (histories_.is_recording(caller_.workspace)) {
      for (const Step& step : histories_.cut(caller_.workspace, request_.message))
        report.steps.push_back(step.summary());
      return report;
    }
    const Configuration config = load_configuration(request_.invocation);
    const SandboxPlan plan = plan_for(config);
    require_recordable(plan, config.caller);
    const auto history = histories_.of(plan.workspace);
    const ProjectHistory::Turn turn(*history);
    const SaveRules rules = save_rules_for(plan, config.history);

    const std::int64_t began_us = now_us();
    report.notes = save_workspace(*history, {.launch_rules = &rules, .progress = progress_to(*run_.client)});
    append_all(report.notes, take_notes_on_large_files(*history));
    if (const std::string shortfall = find_shortfall(*history, plan); !shortfall.empty())
      throw Error(shortfall, saving_remedy);
    for (Step& step : history->steps().closed()) {
      if (step.began_us < began_us) break;
      step.message = request_.message;
      history->steps().update(step);
      report.steps.push_back(step.summary());
    }
    return report;
  }

  wire::HistoryReport clean() const {
    wire::HistoryReport report;
    Strings workspaces{caller_.workspace};
    if (request_.all) append_all(workspaces, histories_.all_workspaces());
    drop_repeats(workspaces);
    const std::vector<LiveSandbox> live = live_sandboxes(caller_.folders.state);
    for (const std::string& workspace : workspaces) {
      if (histories_.exists_for(workspace)) {
        const auto history = histories_.of(workspace);
        const ProjectHistory::Turn turn(*history);
        clean_history(*history, request_.dry_run, report);
      } else {
        for (const char* what : {"history", "stages"}) report.disk.push_back({workspace, what});
      }
      const bool is_in_use = std::ranges::find(live, workspace, &LiveSandbox::workspace) != live.end();
      const bool cache_is_in_use = std::ranges::any_of(
          live, [&](const LiveSandbox& one) { return repository_of(one.workspace) == repository_of(workspace); });
      if (is_in_use || cache_is_in_use)
        report.notes.push_back(
            cat("a sandbox is running in ", workspace, is_in_use ? "" : "'s repository", ", so what it uses stays"));
      // A worktree may still have a cache of its own from an earlier release.
      Strings caches{cache_folder_of(caller_.folders, workspace)};
      add_unique(caches, child_of(project_folder(caller_.folders, workspace), "cache"));
      report.disk.push_back({workspace, "caches"});
      auto& row = report.disk.back();
      for (const std::string& cache : caches) {
        const std::int64_t bytes = cache_size(cache).value_or(0);
        row.bytes += bytes;
        if (cache_is_in_use || request_.dry_run) continue;
        empty_cache(cache);
        row.freed += bytes - cache_size(cache).value_or(0);
      }
      if (const wire::DiskUse setup = clean_setups(caller_.folders, workspace, request_.dry_run); setup.bytes > 0)
        report.disk.push_back(setup);
      // Conversations cannot be made again, so they are only measured.
      if (const std::string agents = agents_folder(caller_.folders, workspace); exists(agents)) {
        report.disk.push_back({workspace, "agents", cache_size(agents).value_or(0)});
        add_unique(report.notes, std::string("agents' conversations stay; 'keepup agent NAME --reset' removes them"));
      }
      if (!request_.dry_run) log_action("clean", report, workspace);
    }
    return report;
  }

  // The files have been changed already, so a log that cannot be written is only warned of.
  void log_action(const char* action, wire::HistoryReport& report, const std::string& workspace) const {
    try {
      append_event(run_.state.database(), report.made_step.empty() ? "" : id_,
                   history_event(action, report, workspace));
    } catch (const Error& error) {
      report.notes.push_back(cat("warning: this could not be logged: ", error.what()));
    }
  }

  const wire::HistoryRequest& request_;
  RunContext& run_;
  Histories& histories_;
  const Caller caller_;
  const std::string id_ = new_run_id();
};

}  // namespace

void serve_history(const wire::HistoryRequest& request, RunContext& run, Histories& histories) {
  const Fd patch = memory_file("");
  const Fd report = memory_file(wire::encode(HistoryService(request, run, histories).serve(patch.get())));
  run.client->link().send(wire::Reported{}, {report.get(), patch.get()});
}

}  // namespace keepup
