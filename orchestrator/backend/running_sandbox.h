// Owns a sandbox that is ready for commands, on any back end: its guest is set up and has been checked against the
// plan. It is removed when this is destroyed.
#pragma once

#include "backend/backend.h"
#include "wire/guest_messages.h"

namespace keepup {

class RunningSandbox {
 public:
  RunningSandbox(const Backend& backend, const SandboxPlan& plan, Image image, const Owner& owner,
                 const Progress& progress = {});
  RunningSandbox(const RunningSandbox&) = delete;
  RunningSandbox& operator=(const RunningSandbox&) = delete;

  std::string id() const { return instance_->id(); }
  HostPath shared_folder() const { return instance_->shared_folder(); }
  const Image& image() const { return image_; }
  Location location() const { return instance_->location(); }
  std::shared_ptr<FileSync> files() const { return instance_->files(); }
  std::optional<Sidecar> sidecar(const Profile& profile, const std::string& service) const {
    return instance_->sidecar(profile, service);
  }
  std::string network_handle() const { return instance_->network_handle(); }
  bool shares_network_with(const RunningSandbox& other) const {
    return !ready_.network.empty() && ready_.network == other.ready_.network && keeps_inodes();
  }
  // All the variables of a command: the image's, and `own` over those.
  Environment variables_for(const Environment& own, const std::string& folder) const;
  wire::GuestLink& link() const { return *link_; }

  // The keys of the limits that the guest does not find applied.
  Strings dropped_limits(const Limits& limits) const;
  // The same, but throws unless each is only a built-in default.
  Strings require_limits(const Profile& profile) const;
  // What the guest found that it cannot do, if the plan asked it to look.
  const Strings& missing_features() const { return ready_.missing_features; }

  // False under a runtime with inode numbers of its own.
  bool keeps_inodes() const { return instance_->keeps_inodes(ready_); }

  // For a spare, before it is used. `still_fits` has the guest look at its mounts again.
  bool has_ended() const;
  bool still_fits(const SandboxPlan& plan);

  // Closes the link and kills the guest, without waiting.
  void abandon() const;
  // As `abandon`, but returns once nothing inside can run again. Throws when that cannot be confirmed.
  void end() const;

  // Keeps something that the mounts depend on until this is gone.
  void hold(std::shared_ptr<const void> needed) { needed_ = std::move(needed); }

  // Why the link has closed; empty if that is not known, or was for want of memory. It may ask the engine.
  std::string cause_of_end() const;
  // Whether the kernel killed the guest for want of memory.
  bool ran_out_of_memory() const { return instance_->ran_out_of_memory(); }

 private:
  wire::Ready exchange(const wire::ToGuest& message, const std::vector<int>& fds, Duration patience) const;

  Image image_;
  std::string user_name_;  // empty where the image's own user stays
  bool fills_in_variables_ = false;
  // Destroyed from the bottom up: with its link closed, the guest is on its way out before the rest is removed.
  std::shared_ptr<const void> needed_;
  std::unique_ptr<Instance> instance_;
  std::unique_ptr<wire::GuestLink> link_;
  wire::Ready ready_;
};

}  // namespace keepup
