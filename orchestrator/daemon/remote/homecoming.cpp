#include "daemon/remote/homecoming.h"

#include "daemon/apply.h"
#include "workspace/history/expiry.h"
#include "workspace/history/guarded_paths.h"
#include "workspace/stage/apply.h"

namespace keepup {
namespace {

wire::ChangeCounts counts_of(const std::vector<wire::ListedChange>& changes, bool has_git_changes) {
  wire::ChangeCounts counts{.has_git_changes = has_git_changes};
  for (const wire::ListedChange& change : changes) count_change(counts, change);
  return counts;
}

}  // namespace

void Homecoming::stage(FileChanges changes, Step like) {
  if (changes.empty()) return;
  const TreeIndex& index = history_.baseline(workspace_tree).index;
  guarded_ = guarded_paths(plan_, index);
  const auto state_after = [&](const std::string& key) {
    return changes.contains(key) ? changes.at(key).after : index.at(key);
  };
  const auto is_guarded = [&](const std::string& key) {
    return is_under_any(path_for(key, plan_.workspace), guarded_) || is_bare_repository_part(key, state_after);
  };
  like.run = label_.run;
  like.command = label_.command;
  // In one transaction, since `recover_steps` would take an open step's changes for the workspace's own.
  history_.database().transaction(Database::Commit::buffered, [&] {
    history_.begin_step(like);
    history_.steps().add_changes(like, changes);
    staged_ = close_step(history_, like, {.is_guarded = is_guarded});
  });
}

ChangeSet Homecoming::land(Gate& gate) {
  result_.notes = staged_.notes;
  if (!staged_.step || staged_.step->kind == StepKind::outside) return result_;
  result_.has_unsigned_history = staged_.has_git_changes && plan_.host.toolchain.git_signs;
  // Until something has landed, the stage is what there is to report.
  result_.counts = counts_of(staged_.changes, staged_.has_git_changes);
  result_.counts.stage = label_.run;
  try {
    if (!plan_.profile.stage) apply(gate, *staged_.step);
  } catch (const Error& error) {
    result_.status = exit_status::failure;
    result_.notes.push_back(cat("error: cannot apply the changes: ", error.what()));
    if (!error.hint().empty()) result_.notes.push_back(cat("  hint: ", error.hint()));
  }
  if (!result_.counts.stage.empty()) label_.log(*staged_.step, staged_.changes);
  return result_;
}

void Homecoming::apply(Gate& gate, const Step& staged) {
  const wire::HistoryRequest request{.step = staged.id};
  std::optional<ProjectHistory::Turn> turn(history_);
  StageApplication application(history_, request);
  application.land_as({.kind = StepKind::command, .command = label_.command, .rules = staged.rules});
  // Nobody is asked about what could not land anyway.
  wire::HistoryReport report = application.land({}, true);
  std::set<std::string> refused;
  if (report.conflicts.empty()) {
    turn.reset();
    refused = decide_paths(application, plan_, guarded_, gate);
    turn.emplace(history_);
    report = application.land(refused, false);
  }
  turn.reset();
  if (!report.conflicts.empty()) {
    Strings paths;
    for (const wire::Conflict& conflict : report.conflicts)
      paths.push_back(cat(conflict.path, " (", conflict.reason, ")"));
    throw Error(cat("they conflict with yours in ", some_of(paths)),
                cat("both are kept; 'keepup apply ", label_.run,
                    " --force' puts the sandbox's in their place, and can be undone"));
  }

  result_.counts = counts_of(report.changes, !report.refs.empty());
  append_all(result_.notes, report.notes);
  for (const wire::RefChange& ref : report.refs)
    result_.notes.push_back(cat("the commits are on the branch ", replace_all(ref.name, "refs/heads/", "")));
  if (!report.made_step.empty()) label_.log({.id = report.made_step, .refs = report.refs}, report.changes);
  if (refused.empty()) return;
  const auto is_pending = [](const DecidedCrossing& one) { return !one.decision.pending.empty(); };
  result_.status = std::ranges::any_of(gate.denials(), is_pending) ? exit_status::pending : exit_status::denied;
  result_.notes.push_back(cat("what was not allowed stays in a stage; keepup diff ", label_.run, ", keepup apply ",
                              label_.run, ", keepup discard ", label_.run));
}

}  // namespace keepup
