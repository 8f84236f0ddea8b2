// Works out which file a paused system call would change, and whether the daemon needs to decide on it.
#pragma once

#include <linux/seccomp.h>

#include <set>
#include <variant>

#include "guest/calls.h"
#include "guest/held_thread.h"
#include "guest/write_tally.h"
#include "wire/guest_messages.h"

namespace keepup::guest {

constexpr wire::CallResult proceed{.proceed = true};

// Tells the few writes that the sandbox's mounts would refuse from the many that can simply go ahead.
class WriteReader {
 public:
  // Each write that is read is also added to `tally`.
  WriteReader(const wire::Setup& setup, WriteTally& tally);

  // What to ask the daemon, or else the answer to give at once.
  std::variant<wire::CallResult, wire::WriteAttempt> read(const Call& call, const seccomp_data& data,
                                                          HeldThread& caller);

  void forget_folder() {
    open_folder_.clear();
    tally_.forget_folder();
  }

 private:
  bool meets_fence(const std::string& reached, bool follows, HeldThread& caller);

  WriteTally& tally_;
  std::string home_;
  std::set<std::string, std::less<>> mount_names_;
  std::string open_folder_;  // the folder last found writable, so that a run of opens checks it once
};

}  // namespace keepup::guest
