#pragma once

#include <linux/seccomp.h>

#include <set>
#include <variant>

#include "guest/caller.h"
#include "guest/calls.h"
#include "wire/guest_messages.h"

namespace keepup::guest {

constexpr wire::Verdict proceed{.proceed = true};

// Tells the few writes that meet the fence from the many that do not.
class WriteReader {
 public:
  explicit WriteReader(const wire::Setup& setup);

  // What to ask the daemon, or else the answer to give at once.
  std::variant<wire::Verdict, wire::WriteAttempt> read(const Call& call, const seccomp_data& data, Caller& caller);

  void forget_folder() { open_folder_.clear(); }

 private:
  bool meets_fence(const std::string& reached, bool follows, Caller& caller);

  std::string home_;
  std::set<std::string, std::less<>> mount_names_;
  std::string open_folder_;  // where the last of a run of opens was found to be free to create a file
};

}  // namespace keepup::guest
