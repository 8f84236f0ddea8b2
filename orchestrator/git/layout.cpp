#include "git/layout.h"

#include "base/files.h"
#include "base/path.h"
#include "git/config.h"

namespace keepup {
namespace {

std::string pointed_at(std::string_view pointer, const std::string& base) {
  const std::string_view text = trim(pointer);
  const std::string path = text.starts_with('/') ? std::string(text) : child_of(base, text);
  return text.empty() || is_out_of_reach(path) ? "" : real_path(path).value_or("");
}

std::string config_of(const std::string& git_folder) { return read_file(child_of(git_folder, "config")).value_or(""); }

void add_git_folder(GitLayout& layout, const std::string& folder);

// A submodule's name may have slashes, so its git folder can be several levels down.
void search_git_folders(GitLayout& layout, const std::string& parent) {
  for (const std::string& name : list_folder(parent)) {
    const std::string folder = child_of(parent, name);
    if (!file_info(folder).value_or(FileInfo{}).is_folder()) continue;
    if (!exists(child_of(folder, "HEAD"))) {
      search_git_folders(layout, folder);
      continue;
    }
    add_git_folder(layout, folder);
    const std::string pointer = pointer_of(folder);
    if (pointer.empty()) continue;
    layout.pointers.push_back(pointer);
    layout.work_trees[folder] = parent_of(pointer);
  }
}

void add_git_folder(GitLayout& layout, const std::string& folder) {
  layout.git_folders.push_back(folder);
  for (const char* nest : {"worktrees", "modules"}) search_git_folders(layout, child_of(folder, nest));
}

}  // namespace

std::string git_folder_behind(const std::string& dot_git) {
  if (is_folder(dot_git)) return real_path(dot_git).value_or("");
  const std::string content = read_file(dot_git).value_or("");
  return content.starts_with("gitdir:") ? pointed_at(content.substr(7), parent_of(dot_git)) : "";
}

std::string pointer_of(const std::string& git_folder) {
  const std::string linked = read_file(child_of(git_folder, "gitdir")).value_or("");
  if (!linked.empty()) return pointed_at(linked, git_folder);
  const std::string tree = pointed_at(git_setting(config_of(git_folder), "core.worktree"), git_folder);
  return tree.empty() ? "" : child_of(tree, ".git");
}

GitLayout git_layout(const std::string& work_tree) {
  const std::string dot_git = child_of(work_tree, ".git");
  const FileInfo info = file_info(dot_git).value_or(FileInfo{});
  GitLayout layout;
  if (info.is_folder()) {
    layout.own = layout.common = dot_git;
  } else if (info.is_regular()) {
    // A sandbox could write this file to get another repository mounted, so the other end has to point back.
    const std::string target = git_folder_behind(dot_git);
    if (target.empty() || is_within(target, work_tree) || pointer_of(target) != dot_git) {
      layout.problem = cat(dot_git, " names a git folder that does not name it back, so that folder is not mounted");
      return layout;
    }
    layout.own = target;
    const bool linked = is_linked_git_folder(target) && exists(child_of(target, "commondir"));
    layout.common = linked ? parent_of(parent_of(target)) : target;
  } else {
    return layout;
  }
  add_git_folder(layout, layout.common);
  if (base_name(layout.common) == ".git") layout.work_trees[layout.common] = parent_of(layout.common);
  layout.work_trees[layout.own] = work_tree;
  return layout;
}

std::string repository_of(const std::string& work_tree) {
  const std::string dot_git = child_of(work_tree, ".git");
  if (!best_effort::file_info(dot_git).value_or(FileInfo{}).is_regular()) return work_tree;
  try {
    // A sandbox could write this file to get another repository's grants, so the other end has to point back.
    const std::string target = git_folder_behind(dot_git);
    if (target.empty() || !is_linked_git_folder(target) || pointer_of(target) != dot_git ||
        is_within(target, work_tree))
      return work_tree;
    const std::string common = parent_of(parent_of(target));
    return base_name(common) == ".git" ? parent_of(common) : common;
  } catch (const Error&) {
    return work_tree;
  }
}

bool is_work_tree(const std::string& folder) {
  const auto git = file_info(child_of(folder, ".git"));
  return git && (git->is_regular() || exists(child_of(folder, ".git/HEAD")));
}

std::string common_folder_of(const std::string& git_folder) {
  return absolute_path(trim(read_file(child_of(git_folder, "commondir")).value_or("")), git_folder);
}

bool is_linked_git_folder(const std::string& git_folder) { return base_name(parent_of(git_folder)) == "worktrees"; }

std::string origin_url(const GitLayout& layout) {
  return layout.common.empty() ? "" : git_setting(config_of(layout.common), "remote.origin.url");
}

}  // namespace keepup
