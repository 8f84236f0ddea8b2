// Turns a step's changes into the list that users see. That leaves out the folders around changed files, and git's
// everyday files, of which the refs are shown instead.
#pragma once

#include "tree/file_state.h"
#include "wire/history_messages.h"

namespace keepup {

// True when undo can take the change back, and that can be taken back in turn.
bool is_restorable(const FileChange& change);

// `main_git` is the key of the project's own git folder.
std::vector<wire::ListedChange> list_changes(const FileChanges& changes, const std::string& main_git);

// What several steps, given oldest first, did together.
void add_later(FileChanges& changes, const FileChanges& later);
void add_later(std::vector<wire::RefChange>& refs, const std::vector<wire::RefChange>& later);

// The paths after `--`. With none, it takes every key.
class PathFilter {
 public:
  PathFilter(Strings paths, std::string workspace) : paths_(std::move(paths)), workspace_(std::move(workspace)) {}

  bool empty() const { return paths_.empty(); }
  void apply_to(FileChanges& changes) const;

 private:
  Strings paths_;
  std::string workspace_;
};

}  // namespace keepup
