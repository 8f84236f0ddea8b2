// Makes the folder on the host that holds one sandbox's link socket, generated /etc files and masks, and lists the
// mounts that bring those inside.
#pragma once

#include "engine/engine.h"
#include "plan/plan.h"

namespace keepup {

// A mount as an engine or bubblewrap is asked for it.
struct Bind {
  HostPath host_path;
  GuestPath guest_path;
  Access access = Access::read_only;
};

// The capabilities that the guest needs while it sets up, and drops before the first command. With `mounts`, also those
// to mount over files and to make a user namespace.
Strings guest_capabilities(const SandboxPlan& plan, bool mounts);
// The name that the caller's id has inside.
std::string name_inside(const SandboxPlan& plan);

class RuntimeFolder {
 public:
  explicit RuntimeFolder(HostPath folder) : folder_(std::move(folder)) {}
  RuntimeFolder(const RuntimeFolder&) = delete;
  RuntimeFolder& operator=(const RuntimeFolder&) = delete;
  ~RuntimeFolder();

  // Creates the folder and the files in it.
  void fill(const SandboxPlan& plan, const Image& image);
  // The only part that the sandbox sees as a folder.
  HostPath link_folder() const;
  // What is really mounted for a planned mount.
  HostPath source_of(const Mount& mount) const;

  // Everything to mount, in order: the guest and its link, the plan's mounts, and the generated files.
  std::vector<Bind> binds(const SandboxPlan& plan) const;
  // The generated files, and a service's own, each with its place.
  std::vector<Bind> own_files() const;
  // The same mount by names that an engine's JSON can carry: a path that is not UTF-8 is given a symlink.
  Bind in_utf8(Bind bind) const;
  // Writes a file that the sandbox does not see, and gives its path.
  std::string keep_file(const std::string& name, const std::string& content) const;
  // The symlinks to make where there is no image, each with its target.
  std::map<GuestPath, std::string> links(const SandboxPlan& plan) const;

 private:
  void generate(const std::string& name, const std::string& content);

  HostPath folder_;
  std::map<GuestPath, HostPath> etc_files_;
  std::vector<Bind> service_files_;
};

}  // namespace keepup
