// Checks what a sandbox wants to write to git's settings, HEAD or `gitdir`, before it replaces the old content.
#pragma once

#include "base/caller.h"
#include "git/config.h"

namespace keepup {

// The changes that a person has to approve; none when the new content is harmless. Throws when the record of upstreams
// cannot be read.
std::vector<GitSetting> objections_to_replacing(const std::string& path, const std::string& before,
                                                const std::string& after, const Caller& caller);
// Records the upstreams that the new content unsets (see upstreams.h). Call it before the content takes effect. Throws
// when the record cannot be written.
void note_replacement(const std::string& path, const std::string& before, const std::string& after,
                      const Caller& caller);

// The `.git` file that this content of a linked worktree's `gitdir` names, with its folder's symlinks resolved. Gives
// an empty path when that folder does not exist, and nothing when git might read the content as another path.
std::optional<std::string> pointer_named_by(const std::string& content, const std::string& git_folder);

}  // namespace keepup
