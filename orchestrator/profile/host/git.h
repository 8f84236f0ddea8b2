#pragma once

#include <map>

#include "profile/source.h"
#include "rules/git_files.h"

// What the host's git repositories look like. Their files may have been written by sandboxed code.
namespace keepup {

struct GitLayout {
  std::string own;                                // the work tree's git folder; empty outside a repository
  std::string common;                             // the git folder that holds the objects
  Strings git_folders;                            // `common`, and those of its linked worktrees and submodules
  Strings pointers;                               // the `.git` files of those worktrees and submodules
  std::map<std::string, std::string> work_trees;  // of each git folder that has one
  std::string problem;                            // why a `.git` file was not followed
};

GitLayout git_layout(const std::string& work_tree);

// The git folder that the host's git would use for a `.git` file or folder, with no questions asked. Empty if none.
std::string git_folder_behind(const std::string& dot_git);

// The `.git` file that a linked worktree's or submodule's git folder says belongs to it. Empty if that is gone.
std::string pointer_of(const std::string& git_folder);

// The settings in one file, as git reads them and without what they include. Throws when it cannot read them.
std::vector<GitSetting> git_settings_in(const std::string& file);
// The same for that file's text.
std::vector<GitSetting> git_settings_of(const std::string& text, const std::string& file);

using GitIndex = std::map<std::string, std::string>;  // each path's object

// The tracked files at or beneath `paths`, by absolute path. The last may end in `*`.
// These two give nothing on a machine without git, and throw when git cannot read the index.
GitIndex tracked_files(const std::string& work_tree, const GitLayout& layout, const Strings& paths);
// Where the index says that submodules are, whether or not they are checked out.
Strings gitlinks(const std::string& work_tree, const std::string& git_folder);
// The commits that branches and tags name.
Strings branch_tips(const std::string& work_tree, const GitLayout& layout);
// True when one of the commits has this object at this path.
bool is_in_commits(const Strings& commits, const std::string& path, const std::string& object,
                   const std::string& work_tree, const GitLayout& layout);
// True when a folder of objects has one of the commits.
bool holds_a_commit(const std::string& objects, const Strings& commits, const std::string& work_tree,
                    const GitLayout& layout);
// The object name that git gives the file's content.
std::string git_object_of(const std::string& path, const std::string& work_tree, const GitLayout& layout);

// The files of the system's and the user's own git settings, in the order that git reads them.
Strings users_git_files(const Site& site);
// Those given by GIT_CONFIG_KEY_n and GIT_CONFIG_VALUE_n.
std::vector<GitSetting> git_settings_from(const Environment& environment);

// Where HEAD's first parents end. Empty for a shallow clone, or with no commit.
std::string first_commit(const std::string& work_tree, const GitLayout& layout);

std::string git_signing_key(const Site& site);

}  // namespace keepup
