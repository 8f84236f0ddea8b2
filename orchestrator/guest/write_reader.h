#pragma once

#include <linux/seccomp.h>

#include <set>
#include <variant>

#include "guest/caller.h"
#include "guest/calls.h"
#include "wire/guest_messages.h"

namespace keepup::guest {

// Tells the few writes that meet the fence from the many that do not.
class WriteReader {
 public:
  explicit WriteReader(const wire::Setup& setup);

  // What to ask the daemon, or else the answer to give at once.
  std::variant<wire::Verdict, wire::WriteAttempt> read(const Call& call, const seccomp_data& data,
                                                       Caller& caller) const;

 private:
  bool meets_fence(const std::string& reached, bool follows) const;

  std::set<std::string, std::less<>> mount_names_;
};

}  // namespace keepup::guest
