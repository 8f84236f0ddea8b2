// Holds what belongs to one set-up of a project, in keepup's state. Its result is written once, by the set-up, and is
// never mounted again: runs get the lasting copy, or a working copy that is put back afterwards. Several daemons may
// use it at once.
#pragma once

#include "base/fd.h"
#include "plan/plan.h"
#include "wire/history_messages.h"

namespace keepup {

class SetupFolder {
 public:
  // Makes it if need be. Nothing removes it for as long as this lasts.
  SetupFolder(const std::string& setups, const std::string& key);

  const std::string& path() const { return path_; }
  std::string result() const;
  bool has_result() const;

  // The right to make the result or the lasting copy. No descriptor while another has it.
  Fd try_turn() const;
  // These three need the turn. `begin` gives a new, empty folder for a set-up to fill.
  std::string begin() const;
  void keep(const std::string& filled) const;
  void make_lasting_copy() const;

  std::string lasting_copy() const;
  bool has_lasting_copy() const;

 private:
  std::string path_;
  Fd use_;
};

// Whether what a run writes to its private directories is there for the next.
bool keeps_private_changes(const Profile& profile);

// Removes all but the few that were used last.
void expire_setups(const std::string& setups);
// Removes all that no sandbox is using.
wire::DiskUse clean_setups(const Folders& folders, const std::string& workspace, bool dry_run);

}  // namespace keepup
