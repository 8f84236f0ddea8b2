#include "workspace/history/diff.h"

#include "base/names.h"
#include "workspace/history/git_state.h"
#include "workspace/history/listing.h"
#include "workspace/history/patch.h"
#include "workspace/history/selection.h"

namespace keepup {

JoinedSteps join_steps(ProjectHistory& history, const std::vector<Step>& steps) {
  JoinedSteps joined;
  for (const Step& step : backwards(steps)) {
    add_later(joined.changes, history.steps().changes_of(step));
    add_later(joined.refs, step.refs);
  }
  return joined;
}

wire::HistoryReport diff_steps(ProjectHistory& history, const wire::HistoryRequest& request, int patch_file) {
  const std::vector<Step> all = history.steps().closed();
  const std::vector<Step> steps = select_steps(all, request);
  auto [changes, refs] = join_steps(history, steps);
  const PathFilter filter(request.paths, history.workspace());
  filter.apply_to(changes);
  // What an `outside` step has borrowed can have gone from the repository since.
  for (auto& entry : changes) {
    if (FileState& before = entry.second.before; before.is_kept() && !history.contents().can_read(before))
      before.keeping = Keeping::unreadable;
  }
  const std::string main_git = history.rules().main_git();
  wire::HistoryReport report{.changes = list_changes(changes, main_git)};
  if (filter.empty()) report.refs = std::move(refs);
  for (const Step& step : steps) report.steps.push_back(step.summary());
  if (const Strings paths = unlisted_git_state(history, changes); !paths.empty() && !steps.front().is_staged())
    report.notes.push_back(cat("git's own state, and not in the patch: ", some_of(paths)));
  const auto is_unshown = [&](const Step& step) {
    return step.is_staged() && step.stage.id == steps.front().stage.id && step.kind != StepKind::outside &&
           std::ranges::find(steps, step.id, &Step::id) == steps.end();
  };
  if (!steps.empty() && std::ranges::any_of(all, is_unshown))
    report.notes.push_back(
        cat("this is a part of a stage; 'keepup diff ", steps.front().run, "' shows all that 'keepup apply' takes"));
  if (request.form == wire::DiffForm::list || changes.empty()) return report;

  const Patch patch(changes, history.contents(), main_git, request.form == wire::DiffForm::full_patch);
  if (request.form == wire::DiffForm::line_counts) {
    report.lines = patch.line_counts();
  } else {
    patch.write_to(patch_file);
  }
  std::map<std::string, Strings> remarks;
  for (const wire::ListedChange& change : report.changes) {
    const bool is_shown = patch.shows(change.path.starts_with('/') ? change.path : cat("./", change.path));
    if (!is_shown) remarks[cat(name_of(change.change), ", and not in the patch")].push_back(change.path);
    if (!change.is_restorable) remarks["not restorable"].push_back(change.path);
    if (change.is_protected) remarks["protected"].push_back(change.path);
    if (change.is_outside) remarks["changed outside the sandbox"].push_back(change.path);
  }
  for (const auto& [remark, paths] : remarks) report.notes.push_back(cat(remark, ": ", some_of(paths)));
  return report;
}

}  // namespace keepup
