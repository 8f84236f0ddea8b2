// Tells the changes that a sandbox made from those that were made outside it meanwhile, as by the user's editor.
#pragma once

#include "plan/plan.h"
#include "tree/tree_index.h"
#include "workspace/history/write_reports.h"

namespace keepup {

// For one step.
class Authorship {
 public:
  // `index` is as it is after the step.
  Authorship(const WriteMarks& marks, const SandboxPlan& plan, const TreeIndex& index)
      : marks_(marks), plan_(plan), index_(index) {}

  // `all` has the step's changes, and the folders that were replaced. Where the marks are not complete, all that the
  // sandbox could have written counts as its own.
  bool is_sandboxes(const std::string& key, const FileChanges& all);

 private:
  bool has_marked_file(const FileChange& change) const;
  const FileState* old_state(std::uint64_t identity, const FileChanges& all);
  bool is_edited_by_others(const FileState& after, const FileChanges& all);
  bool is_marked_by_name(const std::string& part, const std::string& key, const FileChanges& all);

  const WriteMarks& marks_;
  const SandboxPlan& plan_;
  const TreeIndex& index_;
  std::unordered_map<std::uint64_t, FileState> old_files_;  // what the changed paths were, by identity
};

}  // namespace keepup
