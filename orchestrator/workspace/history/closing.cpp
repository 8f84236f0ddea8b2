#include "workspace/history/closing.h"

#include <unistd.h>

#include "base/path.h"
#include "base/scope_exit.h"
#include "workspace/history/git_keys.h"
#include "workspace/history/lending.h"
#include "workspace/history/listing.h"
#include "workspace/history/merge.h"
#include "workspace/history/refs.h"
#include "workspace/history/update.h"
#include "workspace/tree/tree_writer.h"

namespace keepup {
namespace {

// Otherwise a `git status` would be the step that `keepup undo` takes back.
bool only_refreshes_indexes(ProjectHistory& history, const FileChanges& changes) {
  Contents& contents = history.contents();
  const auto is_index = [&](const auto& entry) {
    return GitKey(entry.first, history.rules().main_git()).is(GitFileRole::index);
  };
  const auto is_refresh = [&](const auto& entry) {
    const FileChange& change = entry.second;
    return change.before.mode == change.after.mode && contents.can_read(change.before) &&
           contents.can_read(change.after) &&
           same_git_entries(contents.read(change.before), contents.read(change.after));
  };
  return std::ranges::all_of(changes, is_index) &&
         (!history.keeps_content() || std::ranges::all_of(changes, is_refresh));
}

Strings what_a_stage_cannot_bring_back(const FileChanges& changes, const std::string& git) {
  Strings notes;
  const auto has_objects = [](const auto& entry) { return has_text(entry.first, "/objects/"); };
  if (std::ranges::any_of(beneath(changes, child_of(git, "modules")), has_objects))
    notes.emplace_back(
        "warning: 'keepup apply' will bring a submodule's files, but not the commits that were made in it");
  if (!beneath(changes, child_of(git, "reftable")).empty())
    notes.emplace_back("warning: 'keepup apply' will bring the files but no commits, since the refs are in a reftable");
  return notes;
}

// Of a stage's repository only new objects come back, and of its ignored folders and hidden files nothing.
void drop_what_stays_in_the_stage(ProjectHistory& history, const Step& step, FileChanges& changes) {
  HiddenFiles hidden(history.workspace());
  hidden.add(step.rules);
  Strings keys;
  for (const auto& [key, change] : changes) keys.push_back(change.before.is_folder() ? child_of(key, "any") : key);
  const std::set<std::string> ignored = in_ignored_folders(keys, -1, history.baseline(step.tree), history.workspace());
  const bool has_repository = !step.rules.git_folder.empty();
  std::erase_if(changes, [&](const auto& entry) {
    const auto& [key, change] = entry;
    if (const GitKey git(key, step.rules.main_git());
        has_repository && (git.folder == step.rules.git_folder || git.folder == "./.git"))
      return !git.name.starts_with("objects/") || !change.after.is_regular();
    return hidden.covers(key) || ignored.contains(change.before.is_folder() ? child_of(key, "any") : key);
  });
}

bool is_bare_repository_part(const std::string& key, const TreeIndex& index) {
  const std::string folder = parent_of(key);
  return (key.ends_with("/HEAD") || key.ends_with("/config")) && !has_text(key, "/.git/") &&
         index.at(child_of(folder, "HEAD")).has_content() && index.at(child_of(folder, "objects")).exists() &&
         index.at(child_of(folder, "refs")).exists() && folder.starts_with("./");
}

void attribute_changes(ProjectHistory& history, const Step& step, FileChanges& changes,
                       const Attribution& attribution) {
  const TreeIndex& index = history.baseline(step.tree).index;
  const std::string main_git = history.rules().main_git();
  for (auto& [key, change] : changes) {
    change.is_outside = !step.is_staged() && !attribution.is_sandboxes(key, changes);
    change.is_protected = GitKey(key, main_git).is_inside()
                              ? step.is_staged()
                              : attribution.is_guarded(key) || is_bare_repository_part(key, index);
  }
  std::erase_if(changes, [&](const auto& entry) {
    return entry.second.before.same_state(entry.second.after) ||
           GitKey(entry.first, main_git).is(GitFileRole::transient);
  });
}

std::optional<ClosedStep> finish_step(ProjectHistory& history, Step step, const Attribution& attribution) {
  FileChanges changes = history.steps().changes_of(step);
  if (!changes.empty()) attribute_changes(history, step, changes, attribution);
  if (!changes.empty() && only_refreshes_indexes(history, changes)) {
    changes.clear();
    history.needs_sweep = true;
  }
  Strings notes;
  if (!changes.empty() && history.keeps_content()) {
    TreeAccess tree(history.roots(step.tree));
    find_ref_changes(step, changes, history, tree);
    if (step.is_staged()) notes = what_a_stage_cannot_bring_back(changes, step.rules.git_folder);
    if (step.is_staged()) drop_what_stays_in_the_stage(history, step, changes);
    secure_contents(history, changes);
  }
  if (changes.empty() && step.refs.empty()) {
    history.steps().remove(step);
    return std::nullopt;
  }

  const std::string main_git = history.rules().main_git();
  ClosedStep closed{.changes = list_changes(changes, main_git),
                    .has_git_changes = step.is_staged() && !step.refs.empty(),
                    .notes = std::move(notes)};
  bool has_own_changes = step.is_staged();
  for (const auto& [key, change] : changes) {
    has_own_changes |= !change.is_outside;
    closed.has_git_changes |= !change.is_outside && is_beneath(key, main_git);
    if (change.after.is_folder() && change.after.keeping == Keeping::unreadable) closed.unchecked.push_back(key);
  }
  if (step.kind != StepKind::command || closed.changes.empty())
    step.kind = !has_own_changes                 ? StepKind::outside
                : step.kind == StepKind::command ? step.kind
                                                 : StepKind::background;
  step.ended_us = now_us();
  step.owner.clear();
  step.listed_changes = static_cast<std::int64_t>(closed.changes.size());
  step.rules = {.git_folder = step.rules.git_folder};
  if (history.keeps_content()) {
    history.steps().update(step);
    history.steps().replace_changes(step, changes);
  } else {
    history.steps().remove(step);
    step.id.clear();
  }
  closed.step = std::move(step);
  return closed;
}

void remove_partial_files(ProjectHistory& history, Step step) {
  TreeAccess tree(history.roots(workspace_tree));
  std::set<std::string> folders;
  for (const auto& entry : history.steps().changes_of(step)) folders.insert(parent_of(entry.first));
  for (const std::string& key : folders) {
    if (const Fd folder = tree.open_folder(key, S_IWUSR | S_IXUSR)) unlinkat(folder.get(), partial_file_name, 0);
  }
  step.owner.clear();
  history.steps().update(step);
}

}  // namespace

std::optional<ClosedStep> close_step(ProjectHistory& history, Step step, const Attribution& attribution) {
  const ScopeExit release([&history, number = step.number] { history.release(number); });
  std::optional<ClosedStep> closed;
  history.database().transaction(Database::Commit::buffered,
                                 [&] { closed = finish_step(history, std::move(step), attribution); });
  return closed;
}

void recover_steps(ProjectHistory& history) {
  bool has_recovered = false;
  for (Step& step : history.steps().unfinished()) {
    const auto abandoned_ns = history.abandoned_at_ns(step);
    if (!abandoned_ns) continue;
    has_recovered = true;
    if (!step.is_open()) {
      remove_partial_files(history, std::move(step));
      continue;
    }
    update_baseline(history, step.tree, {.links = TreeIndex::Links::may_be_made});
    // The sandbox ended with its daemon, so what was written well after that is someone else's.
    constexpr std::int64_t longest_between_beats_ns = 1'500'000'000;
    const auto is_sandboxes = [&, nothing_ran = step.kind == StepKind::outside](const std::string& key,
                                                                                const FileChanges& all) {
      return !nothing_ran && all.at(key).after.changed_ns - longest_between_beats_ns <= *abandoned_ns;
    };
    step.is_interrupted = true;
    close_step(history, std::move(step), {is_sandboxes});
  }
  if (has_recovered && history.presence() != nullptr) history.presence()->forget_the_dead();
}

}  // namespace keepup
