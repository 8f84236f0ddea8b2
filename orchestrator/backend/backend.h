// Declares what a back end has to provide in order to turn a plan into a running guest. Docker and Podman are one back
// end, and bubblewrap is the other. The tests in tests/e2e/conformance say what each must enforce.
#pragma once

#include "engine/engine.h"
#include "plan/plan.h"
#include "wire/client_messages.h"

namespace keepup {

// Whose sandboxes these are. It goes into their labels or names, so that another daemon can remove what a killed one
// has left.
struct Owner {
  std::string state_folder;
  std::string daemon;
  HostPath folder;  // the daemon's own, for the files that a sandbox needs on the host

  // Stands for the state folder itself and not for its path, which CI jobs in separate containers on one engine can
  // share. Each would otherwise remove the others' containers.
  std::string state_label() const;
};

// The container, or other isolation, around one guest. Destroying it kills what is inside and removes what was made.
class Instance {
 public:
  virtual ~Instance() = default;

  // Starts the guest and gives the link to it. Throws, with the cause, if it does not connect.
  virtual std::unique_ptr<wire::Link> start(const SandboxPlan& plan, const Image& image) = 0;
  virtual std::string id() const = 0;
  // A folder that the sandbox can read, as `wire::guest_folder`.
  virtual HostPath shared_folder() const = 0;
  // By this, the same back end makes another instance in this one's network namespace.
  virtual std::string network_handle() const { return id(); }

  // Files through which the guest enters its cgroups, when nothing has put it there.
  virtual std::vector<int> cgroup_procs_files() const { return {}; }
  // What to do when the guest could not set up, if this back end is the likely cause.
  virtual std::string setup_remedy() const { return {}; }
  // Throws unless the guest's report shows that the files which are mounted are the ones that were planned.
  virtual void verify(const SandboxPlan& plan, const wire::Ready& ready) = 0;
  // False under a runtime with inode numbers of its own, where `verify` can only look at the host again.
  virtual bool keeps_inodes(const wire::Ready& ready) const = 0;

  // Whether the kernel killed the guest for want of memory.
  virtual bool ran_out_of_memory() const = 0;
  // Kills what is inside if that can be done at once, and does not wait.
  virtual void kill() = 0;
  // Kills what is inside by whatever means, and returns once nothing inside can run again. Throws when that cannot be
  // confirmed.
  virtual void end() = 0;
};

// Thread-safe.
class Backend {
 public:
  virtual ~Backend() = default;

  // Tells one engine from another.
  virtual std::string key() const = 0;
  virtual wire::EngineDescription describe() const = 0;
  virtual Image obtain_image(const SandboxPlan& plan, const Caller& caller, const Progress& progress) const = 0;
  virtual std::unique_ptr<Instance> make_instance(const std::string& name, const Owner& owner) const = 0;
  // Removes what was made for this state folder by the daemons for which `is_live` is false.
  virtual void remove_leftovers(const Owner& owner, const std::function<bool(const std::string&)>& is_live) const = 0;
  // True when this daemon has failed to remove something, which `remove_leftovers` would try again.
  virtual bool has_own_leftovers() const { return false; }
};

}  // namespace keepup
