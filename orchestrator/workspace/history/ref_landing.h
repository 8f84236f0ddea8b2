// Moves refs in a landing by their values, since `git gc` changes their files and moves none of them.
#pragma once

#include "workspace/history/landing.h"

namespace keepup {

// True when a ref such as `a` or `a/b/c` keeps `a/b` from being made.
bool is_ref_blocked(RefReader& refs, const std::string& name);

// Plans to give each ref its value, or to delete it for an empty one.
void set_refs(Landing& landing, const std::map<std::string, std::string>& values);

// As `Landing::add`, for changes that move each of `moves` from its `before` to its `after`. Where the files of the
// refs are as the changes expect, they come back byte for byte.
void add_with_refs(Landing& landing, FileChanges changes, const std::vector<wire::RefChange>& moves);

}  // namespace keepup
