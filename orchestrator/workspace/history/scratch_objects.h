// A temporary folder of git objects, in which git can check objects before any of them is put in the repository.
// Git sees the repository's own objects from there too.
#pragma once

#include "git/layout.h"
#include "git/run_git.h"
#include "workspace/history/project_history.h"

namespace keepup {

class ScratchObjects {
 public:
  ScratchObjects(ProjectHistory& history, GitLayout layout, std::string_view name);
  ScratchObjects(const ScratchObjects&) = delete;
  ScratchObjects& operator=(const ScratchObjects&) = delete;
  ~ScratchObjects();

  const std::string& folder() const { return folder_; }
  // Writes out the `after` of each of the project's loose objects and packs among the changes.
  void add(const FileChanges& changes) const;
  // With the project's own settings and refs.
  std::optional<Captured> git(const Strings& arguments, const std::string& input = {}) const;

 private:
  ProjectHistory& history_;
  const GitLayout layout_;
  const std::string folder_;
};

}  // namespace keepup
