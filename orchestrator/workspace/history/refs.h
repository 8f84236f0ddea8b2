// Reads the values of refs from their files as a history has them. Refs in a reftable are not read.
#pragma once

#include "workspace/history/project_history.h"

namespace keepup {

// A ref has a file of its own, or else a line in `packed-refs`, and `git gc` moves it from the one to the other.
// Here a ref goes by the key that its own file would have, so it may be a submodule's or a nested repository's.
class RefReader {
 public:
  using StateOf = std::function<FileState(const std::string& key)>;

  // `tree` gives the content of a file that is still as its state says.
  RefReader(ProjectHistory& history, TreeAccess& tree, StateOf state_of);

  // An object's name, or for a symbolic ref another ref's. Empty if there is no such ref.
  std::string value_of(const std::string& key);
  // By name.
  const std::map<std::string, std::string>& packed_in(const std::string& git_folder);
  std::string text_of(const std::string& key);

 private:
  ProjectHistory& history_;
  TreeAccess& tree_;
  const StateOf state_of_;
  std::map<std::string, std::map<std::string, std::string>> packed_;
};

// Fills in the step's `refs`, `inner_refs` and `head`. `tree` gives the files that the step has not changed.
void find_ref_changes(Step& step, const FileChanges& changes, ProjectHistory& history, TreeAccess& tree);

}  // namespace keepup
