#include "workspace/history/update.h"

#include <malloc.h>

#include "base/path.h"
#include "git/index_watch.h"
#include "wire/codec.h"
#include "workspace/history/listing.h"

namespace keepup {
namespace {

// The paths of a git folder that is no longer the project's are forgotten, and are no change.
void forget_other_roots(ProjectHistory& history, std::int64_t tree, const TreeAccess& access) {
  TreeIndex& index = history.baseline(tree).index;
  const auto outside = beneath(index.states(), "");
  if (outside.empty() || !access.path_of(outside.begin()->first).empty()) return;
  Strings keys;
  for (const auto& entry : outside) keys.push_back(entry.first);
  history.database().transaction(Database::Commit::buffered, [&] {
    for (const std::string& key : keys) {
      index.set(key, {});
      history.steps().save_state(tree, key, {});
    }
  });
}

// A folder that was replaced counts too: whoever did that also removed what was in it.
FileChanges changes_from(const TreeIndex::States& earlier, const TreeIndex& index) {
  FileChanges changes;
  for (const auto& [key, before] : earlier) {
    const FileState& after = index.at(key);
    if (!before.same_state(after) || (after.is_folder() && before.identity != after.identity))
      changes.emplace_hint(changes.end(), key, FileChange{before, after});
  }
  return changes;
}

void record_update(ProjectHistory& history, std::int64_t tree, const TreeIndex::States& earlier,
                   const std::vector<Step>& open, bool is_first, const FileChanges* recorded) {
  Baseline& baseline = history.baseline(tree);
  FileChanges changes = is_first ? FileChanges() : changes_from(earlier, baseline.index);
  if (!changes.empty()) baseline.last_change = Clock::now();
  history.database().transaction(Database::Commit::buffered, [&] {
    for (const auto& [key, before] : earlier) {
      const FileState& after = baseline.index.at(key);
      if (!before.exists() && after.exists() && is_dotenv_name(base_name(key))) baseline.new_dotenvs.push_back(key);
      if (history.keeps_content() && wire::encode(after) != wire::encode(before))
        history.steps().save_state(tree, key, after);
    }
    for (const Step& step : open) history.steps().add_changes(step, changes);
    if (!open.empty() || !history.keeps_content() || tree != workspace_tree) return;
    std::erase_if(changes, [&](const auto& entry) {
      return recorded != nullptr && recorded->contains(entry.first) &&
             recorded->at(entry.first).after.same_state(entry.second.after);
    });
    add_outside_step(history, std::move(changes));
  });
}

std::int64_t update_tree(ProjectHistory& history, std::int64_t tree, const UpdateOptions& options) {
  SaveJob job{tree, HiddenFiles(history.workspace()), options.launch_rules != nullptr};
  job.progress = options.progress;
  if (job.is_launch) {
    job.has_new_limits = history.rules().limits.max_file != options.launch_rules->limits.max_file;
    history.adopt(*options.launch_rules);
  }
  std::vector<Step> open = history.steps().unfinished();
  std::erase_if(open, [&](const Step& step) { return step.tree != tree || !step.is_open(); });
  if (tree == workspace_tree) job.hidden.add(history.rules());
  for (const Step& step : open) {
    job.hidden.add(step.rules);
    job.distrusts_new_packs |= step.rules.can_write_packs || !history.is_ours(step);
  }

  TreeAccess access(history.roots(tree));
  forget_other_roots(history, tree, access);
  TreeIndex& index = history.baseline(tree).index;
  const bool is_first = index.states().empty();
  TreeIndex::States earlier = index.refresh(access, options.links);
  const std::int64_t dropped = history.keeps_content() ? save_contents(history, access, earlier, job) : 0;
  if (!earlier.empty()) record_update(history, tree, earlier, open, is_first, options.recorded);
  if (open.empty() && tree == workspace_tree) history.brokered_packs.clear();
  if (constexpr std::size_t many = 5000; earlier.size() > many) {
    earlier.clear();
    malloc_trim(0);
  }
  return dropped;
}

}  // namespace

void add_outside_step(ProjectHistory& history, FileChanges changes, std::int64_t began_us) {
  std::erase_if(changes, [](const auto& entry) {
    const auto& [before, after, is_outside, is_protected] = entry.second;
    return before.same_state(after) || !(before.exists() ? before : after).is_kept();
  });
  if (changes.empty()) return;
  for (auto& entry : changes) entry.second.is_outside = true;
  Step step{.kind = StepKind::outside,
            .began_us = began_us,
            .ended_us = now_us(),
            .command = outside_label,
            .listed_changes = static_cast<std::int64_t>(list_changes(changes, history.rules().main_git()).size())};
  history.steps().add(step);
  history.steps().add_changes(step, changes);
}

Strings update_baseline(ProjectHistory& history, std::int64_t tree, const UpdateOptions& options) {
  try {
    const std::int64_t dropped = update_tree(history, tree, options);
    if (dropped == 0) return {};
    return {cat("the history has dropped its oldest ", counted(dropped, "step"), ", to stay within max_size (",
                format_size(history.rules().limits.max_size), ")")};
  } catch (const std::exception&) {
    history.forget_baseline(tree);
    throw;
  }
}

}  // namespace keepup
