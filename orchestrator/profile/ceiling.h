#pragma once

#include "profile/profile.h"

namespace keepup {

// The `ceiling:` of the system layer's config.yaml. No flag, grant or bypass passes it.
class Ceiling {
 public:
  Ceiling() = default;
  Ceiling(const Source& config, const Site& site);

  // Lowers the built-in limits of `profile` to the ceiling's.
  void lower_defaults(Profile& profile) const;
  // What in `profile` is above the ceiling, as escalation targets.
  Strings exceeded_by(const Profile& profile) const;
  // A bypass has no fence, so any ceiling on the fence forbids it too.
  bool forbids_bypass() const;
  const std::string& place() const { return place_; }

 private:
  std::string place_;
  Profile most_{
      .fence = Fence::full_access, .approval = {{all_kinds.begin(), all_kinds.end()}}, .network = NetworkMode::open};
  bool bypass_ = true;
};

}  // namespace keepup
