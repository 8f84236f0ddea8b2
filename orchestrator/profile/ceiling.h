// The ceiling is the most that an administrator lets any profile on this machine have.
#pragma once

#include "profile/profile.h"
#include "rules/escalation.h"

namespace keepup {

// The `ceiling:` of the system layer's config.yaml. No flag, grant or bypass passes it.
class Ceiling {
 public:
  Ceiling() = default;
  Ceiling(const Source& config, const Caller& caller);

  // Lowers the built-in limits of `profile` to the ceiling's, and turns on the history or the stage that it demands.
  void lower_defaults(Profile& profile) const;
  // What in `profile` is above the ceiling.
  Escalations exceeded_by(const Profile& profile) const;
  // A bypass runs the command with no sandbox, so a ceiling that restricts anything forbids it too.
  bool forbids_bypass() const;
  const std::string& place() const { return place_; }

 private:
  std::string place_;
  Profile most_{.sandbox_mode = SandboxMode::full_access,
                .approval = {{all_kinds.begin(), all_kinds.end()}},
                .network = NetworkMode::open,
                .ssh_agent = true};
  bool credentials_ = true;
  bool bypass_ = true;
};

}  // namespace keepup
