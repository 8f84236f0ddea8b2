// Reads and writes the steps in a history's database, and the last known state of each tree.
#pragma once

#include "store/database.h"
#include "tree/tree_index.h"
#include "workspace/history/step.h"

namespace keepup {

std::int64_t now_us();

class StepTable {
 public:
  static const Database::Schema schema;

  explicit StepTable(Database& database) : database_(database) {}

  // Gives it a number and an id.
  void add(Step& step);
  void update(const Step& step);
  void remove(const Step& step);

  // Newest first.
  std::vector<Step> closed() const;
  // Those with an owner: the open ones, and an undo or apply that has not finished.
  std::vector<Step> unfinished() const;
  // Those that ended before a time and are not staged.
  std::vector<Step> older_than(std::int64_t time_us) const;

  FileChanges changes_of(const Step& step) const;
  // A path that the step has already keeps its `before`.
  void add_changes(const Step& step, const FileChanges& changes);
  void replace_changes(const Step& step, const FileChanges& changes);

  TreeIndex::States load_tree(std::int64_t tree) const;
  void save_state(std::int64_t tree, const std::string& key, const FileState& state);
  void remove_tree_states(std::int64_t tree);
  // Every state in a tree or a step.
  void for_each_state(const std::function<void(const FileState&)>& each) const;

  // Those of the newest launch.
  SaveRules load_rules() const;
  void save_rules(const SaveRules& rules);

 private:
  std::vector<Step> select(const char* condition, const std::vector<SqlValue>& values = {}) const;

  Database& database_;
};

}  // namespace keepup
