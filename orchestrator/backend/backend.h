#pragma once

#include <functional>
#include <memory>

#include "backend/image.h"
#include "backend/staging.h"

namespace keepup {

// Whose sandboxes these are. It goes into their labels or names, because SIGKILL runs no destructor.
struct Owner {
  std::string state_folder;
  std::string daemon;
  std::string folder;  // where staging folders go

  // The state folder's identity rather than its path, which CI jobs in separate containers on one engine can share.
  std::string state_label() const;
};

// The walls around one guest. Destroying it kills what is inside and removes what was made.
class Enclosure {
 public:
  virtual ~Enclosure() = default;

  // Starts the guest, which then connects to the staging folder's link.
  virtual void start(const SandboxPlan& plan, const Image& image, const Staging& staging) = 0;
  virtual std::string id() const = 0;

  // Throws, with the cause, if the guest has ended without having connected.
  virtual void require_running() const = 0;
  // What to do when the guest could not set up, if these walls are the likely cause.
  virtual std::string setup_remedy() const { return {}; }
  // Files through which the guest enters its cgroups, when nothing has put it there.
  virtual std::vector<int> cgroup_doors() const { return {}; }
  virtual bool ran_out_of_memory() const = 0;
  // Kills what is inside and waits until it is gone. Throws when that cannot be confirmed.
  virtual void kill() = 0;
};

// A way to turn a plan into a running guest. tests/e2e's conformance tests say what it must do. Thread-safe.
class Backend {
 public:
  virtual ~Backend() = default;

  // Tells one engine from another.
  virtual std::string key() const = 0;
  // {name, version, rootless}, and for an engine its api_version, address and selinux.
  virtual Json describe() const = 0;
  virtual Image obtain_image(const SandboxPlan& plan, const Site& site, const Progress& progress) const = 0;
  virtual std::unique_ptr<Enclosure> enclosure(const std::string& name, const Owner& owner) const = 0;
  // Removes what was made for this state folder by the daemons that `is_live` denies.
  virtual void remove_leftovers(const Owner& owner, const std::function<bool(const std::string&)>& is_live) const = 0;
  // True when that would also retry a removal of this daemon's own.
  virtual bool has_own_leftovers() const { return false; }
};

// Throws when the engine cannot be reached.
std::shared_ptr<const Backend> docker_backend(const EngineAddress& address);
// Throws when bubblewrap is not installed.
std::shared_ptr<const Backend> process_backend();

}  // namespace keepup
