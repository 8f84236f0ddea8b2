#include "workspace/history/undo.h"

#include "workspace/history/git_keys.h"
#include "workspace/history/git_state.h"
#include "workspace/history/listing.h"
#include "workspace/history/overlaps.h"
#include "workspace/history/pruned_objects.h"
#include "workspace/history/selection.h"
#include "workspace/history/update.h"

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
    plan_steps();
    const FileChanges& plan = landing_.finish_plan();

    wire::HistoryReport report{.changes = list_changes(plan, main_git_), .conflicts = landing_.conflicts()};
    for (const Step& step : chosen_) report.steps.push_back(step.summary());
    report.notes = notes();
    report.status = report.conflicts.empty() ? 0 : 1;
    if (report.status != 0) report.changes.clear();
    if (report.status != 0) return report;
    if (request_.dry_run) {
      report.refs = landing_.ref_changes();
      if (const Strings paths = unlisted_git_state(history_, plan); !paths.empty())
        report.notes.push_back(cat("git's own state would change: ", some_of(paths)));
      return report;
    }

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
  void plan_steps() {
    std::vector<FileChanges> files;
    std::vector<RefMoves> moves;
    for (const Step& step : chosen_) {
      const FileChanges all = history_.steps().changes_of(step);
      files.push_back(wanted_changes(step, all));
      moves.push_back(wanted_moves(step, all, files.back()));
    }
    if (!filter_.empty() && left_.empty() &&
        std::ranges::all_of(files, [](const FileChanges& one) { return one.empty(); }))
      throw Error("none of those paths was changed there", cat("see 'keepup diff ", chosen_.front().run, " --stat'"));
    join_overlapping(chosen_, files);
    join_overlapping(chosen_, moves);
    for (std::size_t i = 0; i < chosen_.size(); ++i) {
      for (auto& entry : files[i]) std::swap(entry.second.before, entry.second.after);
      for (auto& entry : moves[i]) std::swap(entry.second.before, entry.second.after);
      add_with_refs(landing_, std::move(files[i]), moves[i]);
    }
    spare_checked_out_branches(landing_, history_.baseline(workspace_tree).index, chosen_.front().ended_us);
    const auto oldest = std::ranges::find(steps_, chosen_.back().id, &Step::id);
    add_pruned_objects(landing_, history_, {steps_.begin(), oldest + 1});
  }

  FileChanges wanted_changes(const Step& step, FileChanges changes) {
    filter_.apply_to(changes);
    if (request_.all) return changes;
    std::set<std::string> also_used;  // git folders
    std::erase_if(changes, [&](const auto& entry) {
      if (!entry.second.is_outside) return false;
      left_.insert(entry);
      partly_undone_.insert(step.id);
      if (const GitKey git(entry.first, main_git_); git.is(GitFileRole::object)) also_used.insert(git.folder);
      return true;
    });
    // The broker does not write in a nested repository, so a change to one of its refs may be partly the user's.
    also_used.erase(main_git_);
    for (const auto& entry : changes) {
      const GitKey git(entry.first, main_git_);
      if (!request_.force && also_used.contains(git.folder) && (git.holds_refs() || git.is(GitFileRole::index)))
        landing_.add_conflict(git.folder, "git was also used there outside the sandbox, during the run");
    }
    return changes;
  }

  // A move is taken back with the ref's own file, or with `packed-refs` where that alone has changed.
  RefMoves wanted_moves(const Step& step, const FileChanges& all, const FileChanges& wanted) const {
    RefMoves moves;
    for (const wire::RefChange& ref : step.inner_refs) moves[ref.name] = ref;
    for (const wire::RefChange& ref : step.refs) {
      if (ref.name != "HEAD") moves[landing_.git_key(ref.name)] = ref;
    }
    std::erase_if(moves, [&](const auto& entry) {
      const std::string& own = entry.first;
      return !wanted.contains(all.contains(own) ? own : child_of(GitKey(own, main_git_).inner_folder(), "packed-refs"));
    });
    return moves;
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
    const auto is_removal = [](const auto& entry) {
      return entry.second.before.is_regular() && !entry.second.after.exists();
    };
    if (!paths.empty() && std::ranges::any_of(landing_.plan(), is_removal))
      lines.emplace_back("  if the run had moved their data to files that this removes, take this undo back");

    std::vector<Step> others = history_.steps().unfinished();
    others.insert(others.end(), steps_.begin(), steps_.end());
    for (const Step& step : chosen_) {
      if (step.is_interrupted && step.kind < StepKind::undo)
        add_unique(lines, cat("keepup was stopped during the run ", step.run,
                              ", so changes made soon after count as the run's"));
      for (const Step& other : others) {
        if (overlaps(step, other))
          add_unique(lines, cat("the run ", step.run, " overlapped with the run ", other.run, " (",
                                abridged(other.command, 60), ")"));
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
};

}  // namespace

wire::HistoryReport undo_steps(ProjectHistory& history, const wire::HistoryRequest& request, const std::string& run) {
  try {
    // What `git gc` has removed since the last run may be needed.
    if (history.keeps_content() && !history.baseline(workspace_tree).index.states().empty())
      update_baseline(history, workspace_tree);
  } catch (const Error&) {
    // A full disk is a likely reason to undo, and must not prevent it.
  }
  return Undo(history, request).carry_out(run);
}

}  // namespace keepup
