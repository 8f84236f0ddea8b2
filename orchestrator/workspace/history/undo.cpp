#include "workspace/history/undo.h"

#include "workspace/history/git_keys.h"
#include "workspace/history/landing.h"
#include "workspace/history/listing.h"
#include "workspace/history/selection.h"

namespace keepup {
namespace {

class Undo {
 public:
  Undo(ProjectHistory& history, const wire::HistoryRequest& request)
      : history_(history),
        request_(request),
        main_git_(history.rules().main_git()),
        filter_(request.paths, history.workspace()),
        steps_(history.steps().closed()),
        chosen_(select_steps(steps_, request)),
        landing_(history, {.force = request.force, .removes_large_files = request.force}) {}

  wire::HistoryReport carry_out(const std::string& run) {
    if (chosen_.empty()) throw Error("there is nothing to undo in this project", "see 'keepup history --all'");
    if (const Step& step = chosen_.front(); step.is_staged()) {
      throw Error(cat("the run ", step.run, " is staged, so it has not changed the workspace"),
                  cat("drop it with 'keepup discard ", step.run, "', or name the step to undo"));
    }
    bool has_paths = false;
    for (const Step& step : chosen_) has_paths |= add_step(step);
    if (!has_paths && !filter_.empty())
      throw Error("none of those paths was changed there", cat("see 'keepup diff ", chosen_.front().run, " --stat'"));
    if (changes_refs_) add_objects_removed_later();
    const FileChanges& plan = landing_.finish_plan();

    wire::HistoryReport report{.changes = list_changes(plan, main_git_), .conflicts = landing_.conflicts()};
    for (const Step& step : chosen_) report.steps.push_back(step.summary());
    report.notes = notes();
    report.status = report.conflicts.empty() ? 0 : 1;
    if (report.status != 0) report.changes.clear();
    if (report.status != 0 || request_.dry_run) return report;

    const std::string undone = chosen_.size() == 1 || request_.since ? chosen_.back().id : chosen_.back().run;
    Step made{
        .run = run, .kind = StepKind::undo, .command = cat("keepup undo ", undone, request_.since ? " --since" : "")};
    if (!plan.empty()) landing_.carry_out(made);
    history_.database().transaction(Database::Commit::on_disk, [&] {
      if (filter_.empty()) mark_as_undone(made);
      if (!plan.empty()) history_.steps().update(made);
    });
    report.made_step = made.id;
    report.refs = made.refs;
    return report;
  }

 private:
  // False if the step has none of the paths.
  bool add_step(const Step& step) {
    FileChanges changes = history_.steps().changes_of(step);
    filter_.apply_to(changes);
    const bool has_paths = !changes.empty();
    FileChanges reversed;
    for (const auto& [key, change] : changes) {
      if (change.is_outside && !request_.all) {
        left_[key] = change;
        partly_undone_.insert(step.id);
        continue;
      }
      reversed.emplace_hint(reversed.end(), key,
                            FileChange{change.after, change.before, change.is_outside, change.is_protected});
      changes_refs_ |= GitKey(key, main_git_).is_inside();
    }
    landing_.add(reversed);
    return has_paths;
  }

  // A ref or an index entry that comes back may name an object that a later `git gc` has removed.
  void add_objects_removed_later() {
    if (request_.since) return;
    const bool has_moved_refs = std::ranges::any_of(chosen_, [](const Step& step) { return !step.refs.empty(); });
    for (const Step& step : has_moved_refs ? steps_ : std::vector<Step>()) {
      if (step.id == chosen_.front().id) return;
      if (step.is_staged()) continue;
      for (const auto& [key, change] : history_.steps().changes_of(step)) {
        if (GitKey(key, main_git_).is(GitFileRole::object) && change.before.is_regular() && !change.after.exists() &&
            history_.contents().can_read(change.before))
          landing_.add({{key, {change.after, change.before}}});
      }
    }
  }

  Strings notes() const {
    Strings lines;
    // Another run's changes are `outside` to this one, and are not left if that run is undone too.
    FileChanges left = left_;
    if (chosen_.size() > 1) std::erase_if(left, [&](const auto& entry) { return landing_.changes(entry.first); });
    Strings paths;
    for (const wire::ListedChange& change : list_changes(left, main_git_)) paths.push_back(change.path);
    if (!paths.empty())
      lines.push_back(cat("left as changed outside the sandbox: ", some_of(paths), "; --all takes those back too"));
    paths.clear();
    for (const std::string& key : landing_.not_restorable()) paths.push_back(shown_path(key));
    if (!paths.empty())
      lines.push_back(cat("warning: not restorable, since the history did not keep them: ", some_of(paths)));

    std::vector<Step> others = history_.steps().unfinished();
    others.insert(others.end(), steps_.begin(), steps_.end());
    for (const Step& step : chosen_) {
      if (step.is_interrupted && step.kind < StepKind::undo)
        add_unique(lines, cat("keepup was stopped during the run ", step.run,
                              ", so changes made soon after count as the run's"));
      for (const Step& other : others) {
        if (overlaps(step, other))
          add_unique(lines, cat("the run ", step.run, " overlapped with the run ", other.run, " (",
                                other.command.substr(0, 60), ")"));
      }
    }
    return lines;
  }

  static bool overlaps(const Step& step, const Step& other) {
    const auto is_sandboxed = [](const Step& one) { return one.kind <= StepKind::background && !one.is_staged(); };
    return is_sandboxed(step) && is_sandboxed(other) && step.run != other.run && other.began_us < step.ended_us &&
           (other.is_open() || step.began_us < other.ended_us);
  }

  // Taking an undo back also takes back the marks that it set.
  void mark_as_undone(Step& made) {
    const auto mark = [&](const std::string& id, Undone undone) {
      const auto step = std::ranges::find(steps_, id, &Step::id);
      if (step == steps_.end()) return;
      made.undone_before.emplace(id, std::exchange(step->undone, undone));
      history_.steps().update(*step);
    };
    for (const Step& step : chosen_) {
      mark(step.id, partly_undone_.contains(step.id) ? std::max(step.undone, Undone::own_changes) : Undone::wholly);
      for (const auto& [id, undone] : step.undone_before) mark(id, undone);
    }
  }

  ProjectHistory& history_;
  const wire::HistoryRequest& request_;
  const std::string main_git_;
  const PathFilter filter_;
  std::vector<Step> steps_;
  const std::vector<Step> chosen_;
  Landing landing_;
  FileChanges left_;  // the outside changes
  std::set<std::string> partly_undone_;
  bool changes_refs_ = false;
};

}  // namespace

wire::HistoryReport undo_steps(ProjectHistory& history, const wire::HistoryRequest& request, const std::string& run) {
  return Undo(history, request).carry_out(run);
}

}  // namespace keepup
