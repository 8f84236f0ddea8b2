// Remembers how a command left each ref and index that it wrote. You and an agent often write the same ones, and that
// keeps your commit out of the agent's step. Git replaces such a file whole, so an open descriptor is all it takes.
#pragma once

#include "workspace/history/project_history.h"

namespace keepup {

class GitWrites {
 public:
  static bool concerns(const std::string& key, const std::string& main_git);

  // Call it after each write of the broker's. It needs no turn.
  void note(TreeAccess& tree, const std::string& key, const std::string& main_git);
  bool remembers(const std::string& key) const { return left_.contains(key); }
  // True when someone else has changed the file since the command wrote it, or else since the step began.
  bool is_changed_by_others(ProjectHistory& history, const Step& step, const std::string& key) const;
  // Of the files that someone else has replaced since, as the command left them. Their content is stored.
  std::map<std::string, FileState> replaced(ProjectHistory& history) const;

 private:
  struct Left {
    FileState state;
    Fd file;
  };

  std::map<std::string, Left> left_;
};

}  // namespace keepup
