// A version is a profile's whole content, named by its digest. It is what a record signs.
#pragma once

#include "base/json.h"
#include "profile/profile.h"
#include "rules/policy.h"

namespace keepup {

// A profile's content is one JSON document that needs no other file and is the same in every checkout: `profile`, with
// all that it extends or refers to written out, and the digest of its Dockerfile.
Json content_of(const Profile& profile, const Caller& caller);
std::string version_of(const Json& content);
std::string short_version(const std::string& version);

// A setting's value with no trace of this machine in a path that was written without one.
std::string portable_value(const Setting& setting, const Caller& caller);

// As a profile's `build` would have them.
Json build_document(const BuildOptions& build);

// Sets a nested member, or adds to a sorted list there.
void put_setting(Json& document, const Strings& path, const std::string& value, bool in_list);

// The same value with the members of each object sorted, and the empty ones left out.
Json sorted(const Json& value);

struct Version {
  std::string id;
  Json content;
  std::vector<Source> chain;
  Profile profile;
  std::vector<Policy> policies;
};

// Loads content as if it were the workspace's file `path`. Throws if it is not valid, or refers to another file.
Version open_version(const Json& content, const std::string& path, const Caller& caller);

}  // namespace keepup
