// Reads, hashes and compares the content of a tree's files.
#pragma once

#include <functional>

#include "digest/digest.h"
#include "tree/tree_access.h"

namespace keepup {

using PieceSink = std::function<void(std::string_view piece)>;

// Reads a regular file or a symlink, and gives its state with the id of what was read. Each piece also goes to `sink`.
// A file that has gone gives an absent state. One that cannot be read, or changes too much meanwhile, is `unreadable`.
FileState read_content(TreeAccess& tree, const Fd& folder, const std::string& key, const FileState& seen,
                       const PieceSink& sink = {});
FileState read_content(TreeAccess& tree, const std::string& key, const FileState& seen, const PieceSink& sink = {});

bool have_same_bytes(int one, int other);

}  // namespace keepup
