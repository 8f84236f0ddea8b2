// Fetches what a sandbox on another machine has changed. All of it is first put in a folder of keepup's own, so a link
// that is lost meanwhile changes nothing. As from a stage, hidden files, ignored folders and git's settings never come.
#pragma once

#include "daemon/remote/copy_rules.h"
#include "workspace/history/project_history.h"

namespace keepup {

class Inbox {
 public:
  Inbox(const SandboxPlan& plan, const CopyRules& rules, FileSync& files, ProjectHistory& history, std::string spool);

  // Takes its own turn when it needs one. False if nothing has changed. Throws when the sandbox's word does not hold
  // up.
  bool fetch(const sync::List& request, const Progress& progress);

  // These are for what was last fetched.
  const Strings& notes() const { return notes_; }
  bool has_moved_refs() const { return has_moved_refs_; }
  // Writes the changes to the private directories and an agent's folders.
  void fill_own_folders();
  // Stores the changes to the workspace in the history, and gives them. It needs a turn.
  FileChanges store_changes();

 private:
  struct Arrival {
    sync::Entry entry;
    std::string file;  // in the spool; empty for content that is not fetched
  };

  bool is_news(const sync::Entry& entry) const;
  void leave_ignored_folders(std::vector<sync::Entry>& entries);
  std::set<std::string> still_ignored(const std::set<std::string>& keys, const std::vector<sync::Entry>& entries);
  bool needs_content(const sync::Entry& entry) const;
  Strings fetch_contents(const std::vector<sync::Entry>& entries, const Progress& progress);
  std::string link_target(const Arrival& arrival) const;
  FileState store(const Arrival& arrival, const FileState& before, TreeAccess& spool) const;
  void empty_spool();

  const SandboxPlan& plan_;
  const CopyRules& rules_;
  FileSync& files_;
  ProjectHistory& history_;
  const std::string spool_;
  std::vector<Arrival> arrivals_;
  // New objects of git's, by key. They are held back until a commit needs them.
  std::map<std::string, Arrival> objects_;
  Strings notes_;
  bool has_moved_refs_ = false;
};

}  // namespace keepup
