#include "workspace/stage/apply.h"

#include "base/path.h"
#include "workspace/history/landing.h"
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

std::optional<Step> open_step_of(ProjectHistory& history, const StagedLaunch& stage) {
  for (Step& step : history.steps().unfinished()) {
    if (step.stage.id == stage.id) return std::move(step);
  }
  return std::nullopt;
}

// In a project with a repository, all that a stage has in the git folder is new objects.
FileChanges take_objects(FileChanges& changes, const Step& step) {
  const std::string& git = step.rules.git_folder;
  if (git.empty()) return {};
  const auto [first, last] = beneath(changes, git);
  FileChanges objects(first, last);
  changes.erase(first, last);
  return objects;
}

}  // namespace

StageApplication::StageApplication(ProjectHistory& history, const wire::HistoryRequest& request)
    : history_(history),
      request_(request),
      steps_(require_stage(history, request)),
      stage_(join_steps(history, steps_)) {
  const auto named = std::ranges::find_if(steps_, [&](const Step& step) { return step.run.starts_with(request.step); });
  run_ = (named == steps_.end() ? steps_.front() : *named).run;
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
  take_objects(changes, steps_.front());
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
    if (std::ranges::find(present, step.id, &Step::id) == present.end())
      throw Error("the stage was applied or discarded meanwhile", "see 'keepup history'");
  }
  FileChanges changes = wanted(refused);
  Landing landing(history_, {.force = request_.force, .removes_large_files = true});
  landing.add(changes);
  if (request_.paths.empty() && !dry_run && !steps_.front().rules.git_folder.empty()) {
    const auto moved = std::ranges::find_if(steps_, [](const Step& step) { return !step.head.empty(); });
    for (const auto& [key, state] : commits_of_stage(history_, stage_, moved == steps_.end() ? "" : moved->head, run_))
      landing.put(key, state);
  }
  const FileChanges& plan = landing.finish_plan();
  wire::HistoryReport report{.conflicts = landing.conflicts()};
  for (const Step& step : steps_) report.steps.push_back(step.summary());
  report.status = report.conflicts.empty() ? 0 : 1;
  if (report.status == 0) report.changes = list_changes(plan, history_.rules().main_git());
  if (report.status != 0 || dry_run) return report;

  Strings left;
  for (const std::string& key : landing.not_restorable()) {
    changes.erase(key);
    left.push_back(shown_path(key));
  }
  if (!left.empty())
    report.notes.push_back(cat("warning: left in the stage, since the history could not keep them: ", some_of(left)));
  Step made{.run = run_, .kind = StepKind::apply, .command = cat("keepup apply ", run_)};
  if (!plan.empty()) landing.carry_out(made);
  history_.database().transaction(Database::Commit::on_disk, [&] {
    remove_from_stage(changes);
    if (!plan.empty()) history_.steps().update(made);
  });
  report.made_step = made.id;
  report.refs = made.refs;
  return report;
}

// What is left of the stage becomes one step.
void StageApplication::remove_from_stage(const FileChanges& landed) {
  StepTable& table = history_.steps();
  Step rest = steps_.front();
  FileChanges changes = stage_.changes;
  std::erase_if(changes, [&](const auto& entry) { return landed.contains(entry.first); });
  if (request_.paths.empty()) {
    // A later commit of a sandbox that is still running may need objects that no commit has used yet.
    const FileChanges objects = take_objects(changes, rest);
    if (const auto open = open_step_of(history_, rest.stage)) table.add_changes(*open, objects);
    rest.refs.clear();
    rest.head.clear();
  } else {
    rest.refs = stage_.refs;
    for (const Step& step : backwards(steps_)) rest.head = step.head.empty() ? rest.head : step.head;
  }
  for (const Step& step : std::span(steps_).subspan(1)) table.remove(step);
  rest.listed_changes = std::ssize(list_changes(changes, history_.rules().main_git()));
  if (rest.listed_changes == 0 && rest.refs.empty()) return table.remove(rest);
  table.update(rest);
  table.replace_changes(rest, changes);
}

wire::HistoryReport discard_stage(ProjectHistory& history, const wire::HistoryRequest& request) {
  const std::vector<Step> steps = require_stage(history, request);
  const StagedLaunch& stage = steps.front().stage;
  if (open_step_of(history, stage)) {
    throw Error(cat("the sandbox of the stage ", steps.front().run, " is still running"),
                stage.name.empty() ? "end its command first" : cat("end it first with 'keepup down ", stage.name, "'"));
  }
  wire::HistoryReport report{.changes = list_changes(join_steps(history, steps).changes, history.rules().main_git())};
  history.database().transaction(Database::Commit::buffered, [&] {
    for (const Step& step : steps) {
      report.steps.push_back(step.summary());
      history.steps().remove(step);
    }
  });
  history.needs_sweep = true;
  return report;
}

}  // namespace keepup
