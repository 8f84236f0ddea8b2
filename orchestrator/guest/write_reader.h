// Works out which file a paused system call would change, and whether the daemon needs to decide on it.
#pragma once

#include <linux/seccomp.h>

#include <set>
#include <variant>

#include "guest/calls.h"
#include "guest/held_thread.h"
#include "wire/guest_messages.h"

namespace keepup::guest {

constexpr wire::CallResult proceed{.proceed = true};

// Tells the few writes that the sandbox's mounts would refuse from the many that can simply go ahead.
class WriteReader {
 public:
  explicit WriteReader(const wire::Setup& setup);

  // What to ask the daemon, or else the answer to give at once.
  std::variant<wire::CallResult, wire::WriteAttempt> read(const Call& call, const seccomp_data& data,
                                                          HeldThread& caller);

  void forget_folder() { open_folder_.clear(); }

 private:
  bool meets_fence(const std::string& reached, bool follows, HeldThread& caller);

  std::string home_;
  std::set<std::string, std::less<>> mount_names_;
  std::string open_folder_;  // the folder last found writable, so that a run of opens checks it once
};

}  // namespace keepup::guest
