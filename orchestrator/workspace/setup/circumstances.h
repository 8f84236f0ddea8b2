// A set-up can write down whatever it can read, so its result must not serve a sandbox that may read less. This records
// what a set-up had, and finds a result that a launch may use.
#pragma once

#include "plan/plan.h"

namespace keepup {

// Both lists are sorted.
struct Circumstances {
  Strings had;   // a sandbox that uses the result must have each of these too
  Strings kept;  // and may demand no more than these: what was hidden, and a workspace that could be written

  static Circumstances of(const SandboxPlan& plan, const Caller& caller);
  bool can_serve(const Circumstances& other) const;
  void save(const std::string& setup_folder) const;
  auto fields() { return std::tie(had, kept); }
};

// The name of a set-up's folder: one whose result can serve, or else the one that these circumstances would make.
std::string find_setup(const std::string& setups, const std::string& key, const Circumstances& circumstances);

}  // namespace keepup
