// Tells the changes that a sandbox made from those that were made outside it meanwhile, as by the user's editor.
#pragma once

#include "plan/fence.h"
#include "workspace/history/write_reports.h"
#include "workspace/tree/tree_index.h"

namespace keepup {

struct Authorship {
  const WriteMarks& marks;
  const Fence& fence;
  const std::string& workspace;
  const TreeIndex& index;  // as it is after the step

  // `all` has the step's changes, and the folders that were replaced. Where the marks are not complete, all that the
  // sandbox could have written counts as its own.
  bool is_sandboxes(const std::string& key, const FileChanges& all) const;
};

}  // namespace keepup
