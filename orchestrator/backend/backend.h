// Declares what a back end has to provide in order to turn a plan into a running guest. Docker and Podman are one back
// end, and bubblewrap and Kubernetes are the others. The tests in tests/e2e/conformance say what each must enforce.
#pragma once

#include "backend/detached_mounts.h"
#include "base/error.h"
#include "engine/engine.h"
#include "plan/description.h"
#include "plan/plan.h"
#include "wire/client_messages.h"

namespace keepup {

class FileSync;

using Labels = std::map<std::string, std::string>;
using IsLive = std::function<bool(const std::string& daemon)>;

// Whose sandboxes these are. It goes into their labels or names, so that another daemon can remove what a killed one
// has left.
struct Owner {
  std::string state_folder;
  std::string daemon;
  HostPath folder;  // the daemon's own, for the files that a sandbox needs on the host

  // Stands for the state folder itself and not for its path, which CI jobs in separate containers on one engine can
  // share. Each would otherwise remove the others' containers.
  std::string state_label() const;

  static constexpr const char* daemon_label = "keepup.daemon";
  Labels labels() const;
  // "KEY=VALUE", to find all that was made for the state folder.
  std::string selector() const;
};

// An engine on a local socket has turned out not to see this machine's files, as one in a virtual machine does not.
class BlindEngine : public Error {
 public:
  explicit BlindEngine(const std::string& symptom);
};

// A service that the back end has itself started, before the sandbox, and has found ready.
struct Sidecar {
  std::string container_id;
  std::string image_id;
  // Passes on its output. Gives how it has ended, or nothing when it is no longer wanted or the whole sandbox has.
  std::function<std::string(const std::function<void(std::string_view)>& on_output, const StillWanted& is_wanted)>
      follow;
};

// The container, or other isolation, around one guest. Destroying it kills what is inside and removes what was made.
class Instance {
 public:
  virtual ~Instance() = default;

  // Starts the guest and gives the link to it. Throws, with the cause, if it does not connect.
  virtual std::unique_ptr<wire::Link> start(const SandboxPlan& plan, const Image& image, const Progress& progress) = 0;
  virtual std::string id() const = 0;
  // A folder that the sandbox can read, as `wire::guest_folder`.
  virtual HostPath shared_folder() const = 0;
  // By this, the same back end makes another instance in this one's network namespace.
  virtual std::string network_handle() const { return id(); }

  // The mounts that the guest has to attach itself, in this order. They are given only once.
  virtual std::vector<DetachedMount> take_mounts() { return {}; }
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

  // The rest is for a guest on another machine.

  // The way to its copies; null for one that has the host's own files.
  virtual std::shared_ptr<FileSync> files() const { return nullptr; }
  virtual Location location() const { return {}; }
  // Both add what was learnt only by starting it.
  virtual void adjust(wire::Setup& /*setup*/) const {}
  virtual void complete(Image& /*image*/, const wire::Ready& /*ready*/) const {}
  virtual Strings missing_features() const { return {}; }
  // Why the link has closed, if the engine can tell and it was not for want of memory.
  virtual std::string cause_of_end() const { return {}; }
  virtual std::optional<Sidecar> sidecar(const Profile& /*profile*/, const std::string& /*service*/) const {
    return std::nullopt;
  }
};

// Thread-safe.
class Backend {
 public:
  virtual ~Backend() = default;

  // Tells one engine from another.
  virtual std::string key() const = 0;
  virtual wire::EngineDescription describe() const = 0;
  virtual Image obtain_image(const SandboxPlan& plan, const Caller& caller, const Progress& progress) const = 0;
  virtual std::unique_ptr<Instance> make_instance(const std::string& name, const Owner& owner,
                                                  bool is_remote) const = 0;
  // Removes what was made for this state folder by the daemons for which `is_live` is false.
  virtual void remove_leftovers(const Owner& owner, const IsLive& is_live) const = 0;
  // True when this daemon has failed to remove something, which `remove_leftovers` would try again.
  virtual bool has_own_leftovers() const { return false; }
};

}  // namespace keepup
