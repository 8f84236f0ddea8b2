// Moves refs in a landing by their values, since `git gc` changes their files and moves none of them. Each goes by its
// key; see RefReader.
#pragma once

#include "workspace/history/landing.h"

namespace keepup {

using RefMoves = std::map<std::string, wire::RefChange>;

// True when a ref such as `a` or `a/b/c` keeps `a/b` from being made.
bool is_ref_blocked(Landing& landing, RefReader& refs, const std::string& key);

// Plans to give each ref its value, or to delete it for an empty one.
void set_refs(Landing& landing, const std::map<std::string, std::string>& values);

// As `Landing::add`, for changes that take each of `moves` from its `before` to its `after`. Where the files of a
// repository's refs are as the changes expect, they come back byte for byte.
void add_with_refs(Landing& landing, FileChanges changes, const RefMoves& moves);

// Makes it a conflict to delete a branch that has been checked out since a time. `index` is the workspace's.
void spare_checked_out_branches(Landing& landing, const TreeIndex& index, std::int64_t since_us);

}  // namespace keepup
