// Reads a policy file into rules, and runs the examples that its rules carry.
#pragma once

#include "base/caller.h"
#include "profile/profile.h"
#include "profile/source.h"
#include "rules/policy.h"

namespace keepup {

// A rule's `match` or `not_match` entry, and how it fared.
struct Example {
  std::string rule;
  std::string place;
  std::string text;
  bool should_match = true;
  bool passed = false;
};

struct PolicyFile {
  Source source;
  Policy policy;
  std::vector<Example> examples;

  // Throws for the first example that failed.
  void require_examples() const;
};

PolicyFile read_policy(const Source& source, const Caller& caller);

// The policies that a profile names or holds, in the order in which they apply.
std::vector<Source> policy_sources(const Profile& profile, const Caller& caller);

}  // namespace keepup
