// A private directory can be mounted only where the workspace has a folder. This makes an empty one where there is
// none, and the last sandbox to need it removes it again: removing it sooner would take the mount from the others.
#pragma once

#include "base/fd.h"
#include "plan/plan.h"

namespace keepup {

class MountPoints {
 public:
  // Follows no symlink.
  MountPoints(const SandboxPlan& plan, const Folders& folders);
  MountPoints(const MountPoints&) = delete;
  MountPoints& operator=(const MountPoints&) = delete;
  ~MountPoints();

 private:
  struct Held {
    Fd folder;  // with a shared lock
    int parent = -1;
    std::string name;
    std::string note;  // exists, with the folder's identity, if keepup made it
  };

  int hold(int parent, const std::string& path, const Identity& user);

  std::string notes_;
  Fd workspace_;
  std::map<std::string, Held, std::greater<>> held_;  // by path, those inside another first
};

}  // namespace keepup
