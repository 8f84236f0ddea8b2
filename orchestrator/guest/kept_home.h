// Carries what a set-up wrote to the private home folder over to later sandboxes, by way of `wire::kept_home`. It is
// done in here, with no privileges, so that nothing on the host ever follows a path that a set-up chose.
#pragma once

#include <map>

#include "base/files.h"

namespace keepup::guest {

class HomeSnapshot {
 public:
  // Notes what keepup itself has put there.
  explicit HomeSnapshot(std::string home);
  // Copies what is new or changed. What is mounted in the home folder is not part of it. Of a file of settings that
  // keepup writes afresh for each sandbox, such as .gitconfig, only the added lines are kept.
  void keep_changes() const;

 private:
  void note(const std::string& path);

  std::string home_;
  std::uint64_t device_ = 0;
  std::map<std::string, FileInfo> files_;  // by path from the home folder
  std::map<std::string, std::string> texts_;
};

// Gives the home folder a symlink to each thing that was kept. Folders that both have are merged, and so are files.
void link_kept_home(const std::string& home);

}  // namespace keepup::guest
