#include "daemon/remote/copy_rules.h"

namespace keepup {

CopyRules::CopyRules(const SandboxPlan& plan, const std::vector<CopiedFolder>& copies) : plan_(plan), copies_(copies) {
  const std::string& git = plan.host.git.common;
  if (!git.empty()) git_key_ = key_for(git, plan.workspace);
  for (const CopiedFolder& copy : copies) {
    const bool is_outer_git = copy.host_path.str() == git && !is_within(git, plan.workspace);
    tops_.push_back(copy.host_path == plan.workspace ? "." : is_outer_git ? git : "");
  }
}

std::optional<GitKey> CopyRules::in_repository(std::uint16_t root, const std::string& key) const {
  if (git_key_.empty() || top_of(root).empty()) return std::nullopt;
  const std::string whole = history_key(root, key);
  // A linked worktree's `.git` file belongs to the repository too.
  if (!is_within(whole, git_key_) && !is_within(whole, "./.git")) return std::nullopt;
  return GitKey(whole, git_key_);
}

bool CopyRules::is_covered(std::uint16_t root, const std::string& key) const {
  return std::ranges::any_of(copies_.at(root).covered, [&](const std::string& place) { return is_within(key, place); });
}

bool CopyRules::holds_a_mount(std::uint16_t root, const std::string& key) const {
  return !beneath(copies_.at(root).covered, key).empty();
}

// keepup's own folders for a sandbox hold nothing of the user's.
bool CopyRules::is_hidden(std::uint16_t root, const std::string& key) const {
  const CopiedFolder& copy = copies_.at(root);
  if (root == 0 || copy.role == MountRole::kept || copy.role == MountRole::agent) return false;
  const std::string path = path_for(key, copy.host_path);
  return plan_.fence.is_masked(path) || path_matches_any(plan_.profile.hidden, path);
}

}  // namespace keepup
