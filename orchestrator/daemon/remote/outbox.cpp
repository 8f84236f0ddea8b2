#include "daemon/remote/outbox.h"

#include <sys/stat.h>

#include "base/files.h"
#include "workspace/history/keeping_rules.h"

namespace keepup {

// A .env that appears while a sandbox is up would be hidden by the next launch, so it is not sent either.
bool Outbox::is_hidden(std::uint16_t root, const std::string& key) const {
  if (rules_.is_hidden(root, key)) return true;
  if (rules_.top_of(root) == "." && is_under_any(key, behind_hidden_symlinks_)) return true;
  return !is_first_ && rules_.top_of(root) == "." && is_root_dotenv(key) && !dotenvs_inside_.contains(key) &&
         !path_matches_any(plan_.profile.shown, path_for(key, plan_.workspace));
}

std::optional<FileState> Outbox::wanted(std::uint16_t root, const std::string& key, const FileState& on_host) const {
  if (rules_.is_covered(root, key) || (rules_.holds_a_mount(root, key) && !on_host.is_folder())) return std::nullopt;
  if (const auto git = rules_.in_repository(root, key)) {
    if (git->is(GitFileRole::transient)) return std::nullopt;
    if (has_own_repository_ && !(git->name.starts_with("objects/") && on_host.exists())) return std::nullopt;
  }
  if (!on_host.exists() || !is_hidden(root, key)) return on_host;
  if (parent_of(key) != "." && is_hidden(root, parent_of(key))) return FileState{};
  // A symlink's text is no secret, and what it leads to is hidden itself.
  if (!on_host.is_regular()) return on_host;
  return FileState{.mode = S_IFREG | 0444, .keeping = Keeping::hidden};
}

// Those that the sandbox was given at its start, or has made itself.
void Outbox::note_dotenvs_inside(const TreeIndex& workspace) {
  const TreeIndex::States& states = workspace.states();
  for (auto entry = states.lower_bound("./.env"); entry != states.end() && entry->first.starts_with("./.env");
       ++entry) {
    if (is_first_ || files_.state_at(rules_.workspace_root(), entry->first).from_sandbox)
      dotenvs_inside_.insert(entry->first);
  }
}

// The launch has done so for those that were there at the time.
void Outbox::follow_hidden_symlinks(const TreeIndex& workspace) {
  const std::uint16_t root = rules_.workspace_root();
  for (const std::string& key : workspace.symlinks()) {
    if (is_first_ || !is_hidden(root, key) || files_.state_at(root, key).from_sandbox) continue;
    const std::string target = best_effort::real_path_so_far(path_for(key, plan_.workspace));
    const bool is_folder = workspace.at(key_for(target, plan_.workspace)).is_folder();
    // A folder named .env holds a Python environment.
    if (is_beneath(target, plan_.workspace) && !(is_folder && is_root_dotenv(key)))
      behind_hidden_symlinks_.insert(key_for(target, plan_.workspace));
  }
}

std::vector<FileSync::Change> Outbox::find_changes(ProjectHistory& history) {
  note_dotenvs_inside(history.baseline(workspace_tree).index);
  follow_hidden_symlinks(history.baseline(workspace_tree).index);
  std::vector<FileSync::Change> changes;
  // Neither keepup's own folder nor a stage follows the host.
  const bool is_due = is_first_ || !plan_.profile.stage;
  for (std::uint16_t root = is_first_ ? 0 : 1; is_due && root < files_.copies().size(); ++root) {
    const std::string& top = rules_.top_of(root);
    TreeIndex& index = top.empty() ? indexes_.try_emplace(root, TreeIndex::States()).first->second
                                   : history.baseline(workspace_tree).index;
    if (top.empty()) {
      TreeAccess tree({{".", files_.copies()[root].host_path}});
      index.refresh(tree);
    }
    if (std::exchange(versions_[root], index.version()) == index.version()) continue;
    const auto want = [&](const std::string& key, const FileState& on_host) { return wanted(root, key, on_host); };
    files_.compare(root, index.states(), top.empty() ? "." : top, want, changes);
  }
  plan_.is_named ? void(indexes_.erase(0)) : indexes_.clear();
  return changes;
}

}  // namespace keepup
