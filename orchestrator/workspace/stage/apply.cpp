#include "workspace/stage/apply.h"

#include "base/path.h"
#include "workspace/history/expiry.h"
#include "workspace/history/listing.h"
#include "workspace/history/selection.h"
#include "workspace/stage/commits.h"

namespace keepup {
namespace {

std::vector<Step> require_stage(ProjectHistory& history, const wire::HistoryRequest& request) {
  std::vector<Step> steps = select_stage(history.steps().closed(), request.step);
  if (steps.empty()) throw Error("this project has no staged changes", "make some with 'keepup run --stage'");
  return steps;
}

bool is_running(ProjectHistory& history, const StagedLaunch& stage) {
  return std::ranges::any_of(history.steps().unfinished(), [&](const Step& step) { return step.stage.id == stage.id; });
}

const Step& newest_listed(const std::vector<Step>& steps) {
  return *std::ranges::find_if(steps, [](const Step& step) { return step.kind != StepKind::outside; });
}

std::vector<wire::StepSummary> listed_steps(const std::vector<Step>& steps) {
  std::vector<wire::StepSummary> summaries;
  for (const Step& step : steps) {
    if (step.kind != StepKind::outside) summaries.push_back(step.summary());
  }
  return summaries;
}

}  // namespace

StageApplication::StageApplication(ProjectHistory& history, const wire::HistoryRequest& request)
    : history_(history),
      request_(request),
      steps_(require_stage(history, request)),
      stage_(join_steps(history, steps_)) {
  const auto named = std::ranges::find_if(steps_, [&](const Step& step) { return step.run.starts_with(request.step); });
  run_ = (named == steps_.end() || request.step.empty() ? newest_listed(steps_) : *named).run;
  const FileChanges changes = wanted({});
  if (changes.empty() && !request.paths.empty())
    throw Error("the stage has changed none of those paths", cat("see 'keepup diff ", run_, " --stat'"));
  for (wire::ListedChange& change : list_changes(changes, history.rules().main_git()))
    listed_[key_for(absolute_path(change.path, history.workspace()), history.workspace())] = std::move(change);
  // Only a part of a new nested repository may have been named, and that is no everyday file either.
  for (const auto& [key, change] : changes) {
    if (is_beneath(key, history.rules().main_git()))
      listed_.try_emplace(history.rules().main_git(), wire::ListedChange{".git", wire::ChangeKind::modified, true});
  }
}

bool StageApplication::makes_a_file(const std::string& key) const {
  const auto change = stage_.changes.find(key);
  return change != stage_.changes.end() && change->second.after.exists() && !change->second.after.is_folder();
}

FileChanges StageApplication::wanted(const std::set<std::string>& refused) const {
  FileChanges changes = stage_.changes;
  // In a project with a repository, all that a stage has in the git folder is new objects.
  if (const std::string& git = steps_.front().rules.git_folder; !git.empty())
    std::erase_if(changes, [&](const auto& entry) { return is_beneath(entry.first, git); });
  PathFilter(request_.paths, history_.workspace()).apply_to(changes);
  for (const std::string& key : refused) {
    const auto [first, last] = beneath(changes, key);
    changes.erase(first, last);
    // A folder that was made only for a refused path stays with it. One that others need is made for them.
    for (std::string part = key; part.size() > 1; part = parent_of(part)) {
      if (part == key || beneath(changes, part).empty()) changes.erase(part);
    }
  }
  return changes;
}

wire::HistoryReport StageApplication::land(const std::set<std::string>& refused, bool dry_run) {
  const std::vector<Step> present = history_.steps().closed();
  for (const Step& step : steps_) {
    if (const auto now = std::ranges::find(present, step.id, &Step::id); now == present.end() || now->kind != step.kind)
      throw Error("the stage was applied or discarded meanwhile", "see 'keepup history'");
  }
  FileChanges changes = wanted(refused);
  Landing landing(history_, {.force = request_.force, .removes_large_files = true});
  landing.add(changes);
  Strings notes;
  if (request_.paths.empty() && !steps_.front().rules.git_folder.empty()) {
    if (!dry_run) notes = add_commits(landing, history_, stage_, head(), run_);
    if (dry_run && !stage_.refs.empty())
      notes.push_back(cat("any new commits would arrive as the branch keepup/", run_));
  }
  const FileChanges& plan = landing.finish_plan();
  wire::HistoryReport report{.steps = listed_steps(steps_), .conflicts = landing.conflicts()};
  report.status = report.conflicts.empty() ? 0 : 1;
  if (report.status == 0) report.changes = list_changes(plan, history_.rules().main_git());
  if (report.status == 0) report.notes = std::move(notes);
  if (report.status != 0 || dry_run) return report;

  Strings left;
  for (const std::string& key : landing.not_restorable()) {
    changes.erase(key);
    left.push_back(shown_path(key));
  }
  if (!left.empty())
    report.notes.push_back(cat("warning: left in the stage, since the history could not keep them: ", some_of(left)));
  Step made = like_.value_or(Step{.kind = StepKind::apply, .command = cat("keepup apply ", run_)});
  made.run = run_;
  if (!plan.empty()) landing.carry_out(made);
  history_.database().transaction(Database::Commit::on_disk, [&] {
    remove_from_stage(changes);
    if (!plan.empty()) history_.steps().update(made);
  });
  report.made_step = made.id;
  report.refs = made.refs;
  return report;
}

// What is left of the stage becomes one step. Its objects stay, since a sandbox that is still running may yet commit.
void StageApplication::remove_from_stage(const FileChanges& landed) {
  StepTable& table = history_.steps();
  Step rest = newest_listed(steps_);
  FileChanges changes = stage_.changes;
  std::erase_if(changes, [&](const auto& entry) { return landed.contains(entry.first); });
  rest.refs = request_.paths.empty() ? std::vector<wire::RefChange>() : stage_.refs;
  rest.head = request_.paths.empty() ? "" : head();
  rest.listed_changes = std::ssize(list_changes(changes, history_.rules().main_git()));
  if (rest.listed_changes == 0 && rest.refs.empty()) rest.kind = StepKind::outside;
  for (const Step& step : steps_) {
    if (step.id != rest.id) table.remove(step);
  }
  table.update(rest);
  table.replace_changes(rest, changes);
  remove_spent_stages(history_);
}

std::string StageApplication::head() const {
  const auto moved = std::ranges::find_if(steps_, [](const Step& step) { return !step.head.empty(); });
  return moved == steps_.end() ? "" : moved->head;
}

wire::HistoryReport discard_stage(ProjectHistory& history, const wire::HistoryRequest& request) {
  const std::vector<Step> steps = require_stage(history, request);
  const StagedLaunch& stage = steps.front().stage;
  if (is_running(history, stage)) {
    throw Error(cat("the sandbox of the stage ", newest_listed(steps).run, " is still running"),
                stage.name.empty() ? "end its command first" : cat("end it first with 'keepup down ", stage.name, "'"));
  }
  wire::HistoryReport report{.steps = listed_steps(steps),
                             .changes = list_changes(join_steps(history, steps).changes, history.rules().main_git())};
  history.database().transaction(Database::Commit::buffered, [&] {
    for (const Step& step : steps) history.steps().remove(step);
  });
  history.needs_sweep = true;
  return report;
}

}  // namespace keepup
