#include "git/roles.h"

#include "base/path.h"

namespace keepup {

GitPlace git_place(const GitLayout& layout, const std::string& path) {
  const Strings& known = layout.git_folders;
  for (std::string folder = path; folder != "/"; folder = parent_of(folder)) {
    const bool is_linked = is_linked_git_folder(folder) && contains(known, parent_of(parent_of(folder)));
    if (is_linked || contains(known, folder)) return {folder, relative_to(path, folder), is_linked};
  }
  return {};
}

bool is_checked_git_file(std::string_view name) {
  return name == "config" || name == "config.worktree" || name == "HEAD";
}

bool is_lock_of_checked_git_file(std::string_view name) {
  return name.ends_with(".lock") && is_checked_git_file(name.substr(0, name.rfind('.')));
}

bool is_git_lock(std::string_view name) { return name.ends_with(".lock") || name == "packed-refs.new"; }

bool describes_worktree(std::string_view name) {
  return name == "gitdir" || name == "commondir" || name == "config.worktree";
}

bool is_lfs_hook_name(std::string_view name) {
  return contains(std::array{"hooks/pre-push", "hooks/post-checkout", "hooks/post-commit", "hooks/post-merge"}, name);
}

bool is_index_file(std::string_view file_name) {
  return file_name.starts_with("index") || file_name.starts_with("sharedindex");
}

bool may_leave_pending_work(std::string_view name) {
  return name == "index" || name == "gitdir" || name.starts_with("rebase-") || name.starts_with("sequencer");
}

bool is_index_lock(const std::string& path) {
  return base_name(path) == "index.lock" && contains(split(path, '/'), ".git");
}

}  // namespace keepup
