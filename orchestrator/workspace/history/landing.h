// A landing changes the workspace's files on the history's behalf, for an undo or an apply. It works everything out
// first, so that a conflict changes nothing, and saves whatever it will replace as a step before it writes.
#pragma once

#include "workspace/history/keeping_rules.h"

namespace keepup {

class Landing {
 public:
  struct Options {
    bool force = false;                // a conflict goes the landing's way
    bool removes_large_files = false;  // those that the history left out; it then saves them first
  };

  Landing(ProjectHistory& history, Options options);

  // Plans to take each path from its `before` to its `after`, on top of what is planned already. A path that is no
  // longer as `before` says is merged three ways.
  void add(const FileChanges& changes);
  // Plans to put a file in place whatever is there.
  void put(const std::string& key, const FileState& state);
  // Call it once all has been added. Gives what would be done, from how each path is now.
  const FileChanges& finish_plan();

  bool changes(const std::string& key) const { return plan_.contains(key); }
  std::vector<wire::Conflict> conflicts() const;
  // The paths that are left as they are, because the state that they should get was not kept.
  const std::set<std::string>& not_restorable() const { return not_restorable_; }

  // Records the plan as `step`, marked as interrupted, and carries it out. The caller then has to store `step` again,
  // in one transaction with whatever else says that the landing is complete.
  void carry_out(Step& step);

 private:
  FileChange& planned(const std::string& key, const FileChange& hints = {});
  FileState observe(const std::string& key, const FileChange& hints);
  void add_one(const std::string& key, const FileChange& change, const FileChanges& all);
  void reconcile(const std::string& key, const FileChange& change, bool repository_goes);
  std::optional<FileState> merged(const std::string& key, const FileChange& change, bool is_index);
  void save_present(const std::string& key);
  void add_parents(const std::string& key);
  void check_emptied(const std::string& key);

  ProjectHistory& history_;
  const bool force_;
  const bool removes_large_files_;
  const std::string main_git_;
  HiddenFiles hidden_;
  std::optional<TreeAccess> tree_;
  FileChanges plan_;                                // from how each path is, to how it is to be
  std::map<std::string, FileState> known_folders_;  // for a parent that has to be made again
  std::map<std::string, std::string> conflicts_;
  std::set<std::string> not_restorable_;
};

}  // namespace keepup
