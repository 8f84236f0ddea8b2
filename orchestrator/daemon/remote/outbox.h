// Works out what a sandbox on another machine has to be sent before a command, so that its copies are as the host's
// folders are. A hidden file is there but empty, as under a mask.
#pragma once

#include "daemon/remote/copy_rules.h"
#include "workspace/history/project_history.h"

namespace keepup {

class Outbox {
 public:
  Outbox(const SandboxPlan& plan, const CopyRules& rules, FileSync& files)
      : plan_(plan), rules_(rules), files_(files) {}

  // Needs a turn, and a baseline that is up to date.
  std::vector<FileSync::Change> find_changes(ProjectHistory& history);
  // Call it when those have been sent.
  void on_sent() { is_first_ = false; }

  // Call it when something has come back. What of that has not landed is then taken out of the copy again.
  void compare_again() { versions_.clear(); }
  // The sandbox has moved a ref. Its index and refs belong together, so from now on it is sent only git's objects.
  void leave_repository_alone() { has_own_repository_ = true; }

 private:
  std::optional<FileState> wanted(std::uint16_t root, const std::string& key, const FileState& on_host) const;
  bool is_hidden(std::uint16_t root, const std::string& key) const;
  void note_dotenvs_inside(const TreeIndex& workspace);
  void follow_hidden_symlinks(const TreeIndex& workspace);

  const SandboxPlan& plan_;
  const CopyRules& rules_;
  FileSync& files_;
  bool is_first_ = true;
  bool has_own_repository_ = false;
  std::map<std::uint16_t, TreeIndex> indexes_;       // of the copies that the history does not know
  std::map<std::uint16_t, std::uint64_t> versions_;  // of each index, when it was last compared
  std::set<std::string> dotenvs_inside_;
  std::set<std::string> behind_hidden_symlinks_;  // keys in the workspace
};

}  // namespace keepup
