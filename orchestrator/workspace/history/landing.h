// A landing changes the workspace's files on the history's behalf, for an undo or an apply. It works everything out
// first, so that a conflict changes nothing, and saves whatever it will replace as a step before it writes.
#pragma once

#include "base/path.h"
#include "workspace/history/keeping_rules.h"
#include "workspace/history/refs.h"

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
  // These two plan to put a file in place whatever is there. `mode` is for one that is new.
  void put(const std::string& key, const FileState& state);
  void put_text(const std::string& key, std::string_view content, mode_t mode);
  void add_conflict(const std::string& key, std::string reason) { conflicts_.emplace(key, std::move(reason)); }
  // Call it once all has been added. Gives what would be done, from how each path is now.
  const FileChanges& finish_plan();

  // These give things as the plan so far would leave them.
  const FileChanges& plan() const { return plan_; }
  bool changes(const std::string& key) const;
  FileState planned_state(const std::string& key) { return planned(key).after; }
  RefReader planned_refs();
  std::vector<wire::RefChange> ref_changes();

  const std::string& main_git() const { return main_git_; }
  // Of a file in the project's git folder.
  std::string git_key(std::string_view name) const { return child_of(main_git_, name); }
  bool is_forced() const { return force_; }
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
