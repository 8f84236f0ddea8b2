#include "plan/description.h"

#include "plan/plan.h"

namespace keepup {

std::string SandboxSummary::text() const {
  return cat(backend, ", profile ", profile, ": ", mode, ", approval ", approval, ", network ", network);
}

SandboxSummary summary_of(const Profile& profile) {
  return {.backend = name_of(profile.backend),
          .profile = profile.name,
          .mode = name_of(profile.sandbox_mode),
          .approval = profile.approval.text(),
          .network = name_of(profile.network),
          .opened_hosts = texts_of(profile.opened_hosts)};
}

SandboxDescription describe(const SandboxPlan& plan) {
  SandboxDescription description{
      summary_of(plan.profile), plan.profile.version, plan.describe_image(), {}, plan.profile.limits};
  for (const Mount& mount : plan.fence.mounts())
    description.mounts.push_back({mount.guest_path.str(), mount.access, mount.role});
  return description;
}

SandboxDescription describe_bypass(const Profile& profile) {
  return {{.backend = "none",
           .profile = profile.name,
           .mode = name_of(SandboxMode::full_access),
           .approval = ApprovalDial{}.text(),
           .network = name_of(NetworkMode::open)}};
}

}  // namespace keepup
