#pragma once

#include <memory>

#include "backend/image.h"
#include "backend/staging.h"

namespace keepup {

// Whose containers these are. It goes into their labels, because SIGKILL runs no destructor.
struct Owner {
  std::string state_folder;
  std::string daemon;
  std::string folder;  // where staging folders go
};

// A running container whose guest is set up and has been checked against the plan. Removed when destroyed.
class Container {
 public:
  Container(std::shared_ptr<const Engine> engine, const SandboxPlan& plan, Image image, const Owner& owner);
  Container(const Container&) = delete;
  Container& operator=(const Container&) = delete;
  ~Container();

  const std::string& id() const { return id_; }
  const Image& image() const { return image_; }
  const std::string& user_name() const { return staging_.user_name(); }
  wire::GuestLink& link() const { return *link_; }
  // Built-in limits that the engine did not apply. One that a user asked for is an error instead.
  Strings unenforced_limits(const Profile& profile) const;

  // These two are for an unused container. The second has the guest look at its mounts again.
  bool has_ended() const;
  bool still_fits(const SandboxPlan& plan);
  // Asks the engine whether the kernel killed the guest for want of memory.
  bool ran_out_of_memory() const;

 private:
  void await_guest(const Fd& listener, const SandboxPlan& plan);
  wire::Ready exchange(const wire::ToGuest& message, Duration patience) const;
  void check_mounts(const SandboxPlan& plan) const;
  void remove() noexcept;

  std::shared_ptr<const Engine> engine_;
  Image image_;
  std::string name_;
  Staging staging_;
  std::string id_;
  std::unique_ptr<wire::GuestLink> link_;
  wire::Ready ready_;
};

// Removes the containers of this state folder whose daemon `is_live` denies.
void remove_leftovers(const Engine& engine, const Owner& owner, const std::function<bool(const std::string&)>& is_live);

}  // namespace keepup
