// Tells git's everyday state files from those that can make the host's git run a program or look elsewhere.
#pragma once

#include <string_view>

namespace keepup {

// True for a path, relative to a git folder, that git writes in ordinary work and takes no settings or hooks from.
bool is_ordinary_git_file(std::string_view path);

// True for the hook of that name that Git LFS installs, which only runs the user's own git-lfs.
bool is_lfs_hook(std::string_view name, std::string_view content);

// True for content that keeps a folder recognizable as a repository when it is that folder's HEAD.
bool is_valid_git_head(std::string_view content);

}  // namespace keepup
