// Signs a commit or a tag on the host, with the program and the key that the user's git settings choose.
#pragma once

#include "host/host_programs.h"

namespace keepup {

struct GitObject {
  std::string kind;  // "commit" or "tag"
  Strings summary;   // for a person: whose it is, and its subject
};
// Throws for anything else.
GitObject describe_git_object(std::string_view payload);

class GitSigning {
 public:
  // Reads the settings now, before the sandbox has run anything.
  GitSigning(const Caller& caller, const HostFacts& host);

  bool is_set_up() const;
  // The key to use for what git inside has asked for. Throws unless that is the settings' own, or a public ssh key,
  // with which no more can be signed than the agent would sign.
  std::string choose_key(const std::string& format, const std::string& asked) const;
  std::string sign(const std::string& format, const std::string& key, const std::string& payload,
                   const StillWanted& is_wanted) const;

 private:
  std::string setting(const std::string& key, const std::string& otherwise = {}) const;
  std::string own_key(const std::string& format) const;
  std::string sign_by_ssh(const std::string& key, const std::string& payload, const StillWanted& is_wanted) const;

  Folders folders_;
  HostPrograms programs_;
  std::map<std::string, std::string> settings_;
};

}  // namespace keepup
