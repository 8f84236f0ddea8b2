#pragma once

#include "plan/plan.h"

namespace keepup {

struct Bind {
  std::string host_path;
  std::string guest_path;
  Access access = Access::read_only;
};

// What the guest needs while it sets up, and drops before the first command. One that `mounts` also seals files or
// makes a user namespace.
Strings guest_capabilities(const SandboxPlan& plan, bool mounts);

// /tmp and the home folder count as memory. Capped at half of it, a full one is a write error, not a killed process.
inline std::int64_t private_folder_size(const SandboxPlan& plan) { return plan.profile.limits.memory / 2; }

// The folder on the host that holds one sandbox's link socket, generated /etc files and masks.
class Staging {
 public:
  Staging(std::string folder, const SandboxPlan& plan);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  // The only part that the sandbox sees as a folder.
  std::string link_folder() const;
  // What is really mounted for a planned mount.
  std::string source_of(const Mount& mount) const;
  const std::string& user_name() const { return user_name_; }
  // Everything to mount, in order: the guest and its link, the plan's mounts, and the generated files.
  std::vector<Bind> binds(const SandboxPlan& plan) const;
  // The same mount by names that an engine's JSON can carry: a path that is not UTF-8 is given a symlink.
  Bind in_utf8(Bind bind) const;
  // Writes a file that the sandbox does not see, and gives its path.
  std::string keep_file(const std::string& name, const std::string& content) const;
  // The symlinks to make where there is no image, each with its target.
  std::map<std::string, std::string> links(const SandboxPlan& plan) const;

 private:
  void generate(const std::string& name, const std::string& content);

  std::string folder_;
  std::string user_name_;
  std::map<std::string, std::string> etc_files_;
};

}  // namespace keepup
