// Holds the part of an instance that is the same wherever the guest runs on this machine's kernel and sees its files: a
// runtime folder, a unix socket in it, and a process that the daemon can kill by itself.
#pragma once

#include "backend/backend.h"
#include "backend/guest_process.h"
#include "backend/runtime_folder.h"
#include "engine/engine.h"

namespace keepup {

class LocalInstance : public Instance {
 public:
  std::unique_ptr<wire::Link> start(const SandboxPlan& plan, const Image& image, const Progress& progress) final;
  void verify(const SandboxPlan& plan, const wire::Ready& ready) final;
  bool keeps_inodes(const wire::Ready& ready) const final;
  HostPath shared_folder() const final { return runtime_.link_folder(); }
  void kill() final { guest_.kill(); }
  void end() final;

 protected:
  explicit LocalInstance(HostPath folder) : runtime_(std::move(folder)) {}
  pid_t guest_pid() const { return guest_.pid(); }

 private:
  // Makes the container and starts the guest in it. The guest then connects to `listener`, in the runtime folder.
  virtual void launch(const SandboxPlan& plan, const Image& image, const RuntimeFolder& runtime, int listener) = 0;
  // Throws, with the cause, if the guest has ended.
  virtual void require_running() const = 0;
  // For when the daemon cannot kill the guest itself. Throws unless all inside is then known to be gone.
  virtual void kill_from_outside() = 0;

  RuntimeFolder runtime_;
  GuestProcess guest_;
};

}  // namespace keepup
