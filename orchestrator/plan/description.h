// Describes a sandbox in the terms that people are shown and that the log keeps.
#pragma once

#include "plan/mount.h"
#include "profile/profile.h"

namespace keepup {

// Where a sandbox on another machine runs. All but `engine` is for a pod.
struct Location {
  std::string engine;  // its address
  std::string cluster;
  std::string in_namespace;
  std::string pod;
  std::string node;
};

struct SandboxPlan;

// Each member is spelled as in a profile.
struct SandboxSummary {
  std::string id;
  std::string name;  // empty for one that lasts for a single command
  std::string backend;
  std::string profile;
  std::string mode;
  std::string approval;
  std::string network;
  Strings opened_hosts;  // whose TLS the daemon ends

  // "docker, profile ci: workspace-write, approval never, network gated"
  std::string text() const;
};

struct MountSummary {
  std::string path;
  Access access = Access::read_only;
  MountRole role = MountRole::extra;
};

struct SandboxDescription {
  SandboxSummary summary;
  std::string version;  // of a published profile
  std::string image;
  std::vector<MountSummary> mounts;
  std::optional<Limits> limits;  // none when the sandbox is bypassed
};

// These three leave the summary's `id` and `name` empty, for the caller to fill in.
SandboxSummary summary_of(const Profile& profile);
SandboxDescription describe(const SandboxPlan& plan);
SandboxDescription describe_bypass(const Profile& profile);

}  // namespace keepup
