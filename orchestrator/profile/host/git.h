#pragma once

#include <map>

#include "profile/source.h"

// What the host's git repositories look like. Their files may have been written by sandboxed code.
namespace keepup {

struct GitLayout {
  std::string own;      // the work tree's git folder; empty outside a repository
  std::string common;   // the git folder that holds the objects
  Strings git_folders;  // `common`, and those of its linked worktrees and submodules
  Strings pointers;     // the `.git` files of those worktrees and submodules
  std::string hooks;    // core.hooksPath, if set
  std::string problem;  // why a `.git` file was not followed
};

GitLayout git_layout(const std::string& work_tree);

struct IndexEntry {
  std::string object;
  bool is_gitlink = false;
};
using GitIndex = std::map<std::string, IndexEntry>;

// The tracked files at or beneath `paths` (all of them, if none), by absolute path. Empty when git cannot tell.
GitIndex tracked_files(const std::string& work_tree, const GitLayout& layout, const Strings& paths);
// The object name that git gives the file's content.
std::string git_object_of(const std::string& path, const std::string& work_tree, const GitLayout& layout);

// The parts of the user's own git settings that a sandbox gets.
struct GitPreferences {
  std::map<std::string, std::string> settings;
  std::string ignore;
};

GitPreferences git_preferences(const Site& site);

// Where HEAD's first parents end. Empty for a shallow clone, or with no commit.
std::string first_commit(const std::string& work_tree, const GitLayout& layout);

std::string git_signing_key(const Site& site);

}  // namespace keepup
