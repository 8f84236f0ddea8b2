#include "workspace/history/closing.h"

#include <unistd.h>

#include "base/path.h"
#include "base/scope_exit.h"
#include "git/roles.h"
#include "tree/tree_writer.h"
#include "workspace/history/git_keys.h"
#include "workspace/history/git_state.h"
#include "workspace/history/lending.h"
#include "workspace/history/listing.h"
#include "workspace/history/refs.h"
#include "workspace/history/update.h"
#include "workspace/stage/left_behind.h"

namespace keepup {
namespace {

// Otherwise a `git status` would be the step that `keepup undo` takes back.
bool only_refreshes_indexes(ProjectHistory& history, const FileChanges& changes) {
  const auto is_index = [&](const auto& entry) {
    return GitKey(entry.first, history.rules().main_git()).is(GitFileRole::index);
  };
  const auto is_refresh = [&](const auto& entry) { return is_index_refresh(history, entry.first, entry.second); };
  return std::ranges::all_of(changes, is_index) &&
         (!history.keeps_content() || std::ranges::all_of(changes, is_refresh));
}

// Gives what others did to those files afterwards.
FileChanges split_off_later_writes(FileChanges& changes, const Attribution& attribution, const TreeIndex& index) {
  FileChanges later;
  for (const auto& [key, left] : attribution.replaced) {
    const FileState& now = index.at(key);
    changes.try_emplace(key, FileChange{now, now}).first->second.after = left;
    later[key] = {left, now};
  }
  return later;
}

void attribute_changes(ProjectHistory& history, const Step& step, FileChanges& changes,
                       const Attribution& attribution) {
  const TreeIndex& index = history.baseline(step.tree).index;
  const auto state_of = [&](const std::string& key) { return index.at(key); };
  const std::string main_git = history.rules().main_git();
  for (auto& [key, change] : changes) {
    change.is_outside = !step.is_staged() && !attribution.is_sandboxes(key, changes);
    change.is_protected = GitKey(key, main_git).is_inside()
                              ? step.is_staged()
                              : attribution.is_guarded(key) || is_bare_repository_part(key, state_of);
  }
  std::erase_if(changes, [&](const auto& entry) {
    const auto& [key, change] = entry;
    // A lock that a run leaves keeps git from working, so undo removes it.
    const bool is_left_lock = is_git_lock(key) && !change.before.exists() && !change.is_outside && !step.is_staged();
    return change.before.same_state(change.after) ||
           (GitKey(key, main_git).is(GitFileRole::transient) && !is_left_lock);
  });
}

ClosedStep finish_step(ProjectHistory& history, Step step, FileChanges changes, const Attribution& attribution) {
  if (!changes.empty()) attribute_changes(history, step, changes, attribution);
  if (!changes.empty() && only_refreshes_indexes(history, changes)) {
    changes.clear();
    history.needs_sweep = true;
  }
  Strings notes;
  if (!changes.empty() && history.keeps_content()) {
    TreeAccess tree(history.roots(step.tree));
    find_ref_changes(step, changes, history, tree);
    if (step.is_staged()) notes = drop_what_stays_behind(history, step, changes);
    secure_contents(history, changes);
  }
  if (changes.empty() && step.refs.empty()) {
    history.steps().remove(step);
    return {.notes = std::move(notes)};
  }

  const std::string main_git = history.rules().main_git();
  ClosedStep closed{.changes = list_changes(changes, main_git),
                    .has_git_changes = step.is_staged() && !step.refs.empty(),
                    .notes = std::move(notes)};
  bool has_own_changes = step.is_staged() && (!closed.changes.empty() || !step.refs.empty());
  for (const auto& [key, change] : changes) {
    const bool is_own = !change.is_outside && !step.is_staged();
    has_own_changes |= is_own;
    closed.has_git_changes |= is_own && is_beneath(key, main_git);
    if (change.after.is_folder() && change.after.keeping == Keeping::unreadable) closed.unchecked.push_back(key);
  }
  if (step.kind != StepKind::command || closed.changes.empty())
    step.kind = !has_own_changes                 ? StepKind::outside
                : step.kind == StepKind::command ? step.kind
                                                 : StepKind::background;
  if (step.kind == StepKind::outside && !step.is_staged()) step.command = outside_label;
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

bool is_bare_repository_part(const std::string& key, const std::function<FileState(const std::string&)>& state_of) {
  const std::string folder = parent_of(key);
  return (key.ends_with("/HEAD") || key.ends_with("/config")) && !has_text(key, "/.git/") &&
         state_of(child_of(folder, "HEAD")).has_content() && state_of(child_of(folder, "objects")).exists() &&
         state_of(child_of(folder, "refs")).exists() && folder.starts_with("./");
}

ClosedStep close_step(ProjectHistory& history, const Step& step, const Attribution& attribution) {
  const ScopeExit release([&history, number = step.number] { history.release(number); });
  ClosedStep closed;
  history.database().transaction(Database::Commit::buffered, [&] {
    FileChanges changes = history.steps().changes_of(step);
    FileChanges later = split_off_later_writes(changes, attribution, history.baseline(step.tree).index);
    closed = finish_step(history, step, std::move(changes), attribution);
    add_outside_step(history, std::move(later), step.began_us + 1);
  });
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
    close_step(history, step, {is_sandboxes});
  }
  if (has_recovered && history.presence() != nullptr) history.presence()->forget_the_dead();
}

}  // namespace keepup
