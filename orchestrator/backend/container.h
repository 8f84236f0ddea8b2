#pragma once

#include "backend/backend.h"
#include "backend/guest_process.h"
#include "wire/guest_messages.h"

namespace keepup {

// A running sandbox on any back end, whose guest is set up and has been checked against the plan. Removed when
// destroyed.
class Container {
 public:
  Container(const Backend& backend, const SandboxPlan& plan, Image image, const Owner& owner);
  Container(const Container&) = delete;
  Container& operator=(const Container&) = delete;

  std::string id() const { return enclosure_->id(); }
  const Image& image() const { return image_; }
  const std::string& user_name() const { return staging_.user_name(); }
  wire::GuestLink& link() const { return *link_; }

  // The keys of the limits that the guest does not find applied.
  Strings dropped_limits(const Limits& limits) const;
  // What the guest found that it cannot do, if the plan asked it to look.
  const Strings& gaps() const { return ready_.gaps; }

  // False under a runtime with inode numbers of its own.
  bool keeps_inodes() const;

  // These two are for an unused container. The second has the guest look at its mounts again.
  bool has_ended() const;
  bool still_fits(const SandboxPlan& plan);

  // Closes the link and kills the guest, without waiting.
  void abandon() const;
  // The same, and returns once nothing inside can run again. Throws when that cannot be confirmed.
  void end() const;

  // Whether the kernel killed the guest for want of memory.
  bool ran_out_of_memory() const { return enclosure_->ran_out_of_memory(); }

 private:
  Container(const Backend& backend, const SandboxPlan& plan, Image image, const Owner& owner, const std::string& name);
  void await_guest(const Fd& listener, const SandboxPlan& plan);
  wire::Ready exchange(const wire::ToGuest& message, const std::vector<int>& fds, Duration patience) const;
  void check_mounts(const SandboxPlan& plan) const;

  Image image_;
  // Destroyed from the bottom up: with its link closed, the guest is on its way out before the rest is removed.
  Staging staging_;
  std::unique_ptr<Enclosure> enclosure_;
  std::unique_ptr<wire::GuestLink> link_;
  wire::Ready ready_;
  GuestProcess guest_;
};

}  // namespace keepup
