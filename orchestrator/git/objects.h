// Asks git about a repository's commits and the objects in them.
#pragma once

#include "git/layout.h"

namespace keepup {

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

// The root commit that HEAD's first parents lead to. Empty for a shallow clone, or with no commit.
std::string first_commit(const std::string& work_tree, const GitLayout& layout);

}  // namespace keepup
