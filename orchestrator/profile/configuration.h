// Holds the loaded profile and policies for one launch, and lists the parts that the user has yet to trust.
#pragma once

#include "base/caller.h"
#include "profile/ceiling.h"
#include "profile/history_limits.h"
#include "profile/policy_file.h"
#include "rules/escalation.h"

namespace keepup {

// What files in the workspace ask for beyond the user's own configuration.
struct TrustRequest {
  std::map<std::string, std::string> files;  // path and SHA-256
  Escalations widenings;

  bool empty() const { return widenings.empty(); }
  // The file's own SHA-256 or, for several, one that covers them all.
  std::string digest() const;
  bool answered_by(const Strings& digests) const;
  Crossing crossing(const std::string& workspace) const;
};

// All that the layers and the flags say about one launch.
struct Configuration {
  Caller caller;
  Profile profile;
  Ceiling ceiling;
  std::vector<PolicyFile> policy_files;
  int spares = 0;
  HistoryLimits history;
  Strings notify;            // the command that is told of each new request
  std::string stage_folder;  // of the copy that a staged launch has taken
  std::string kept_folder;   // likewise, of the private directories and what set-up left in the home folder

  std::string elsewhere;     // where the sandbox runs, if that cannot see this machine's files; see plan/remote.h
  bool is_named = false;     // the sandbox is for `up`
  std::string rejection;     // why the published profile failed its checks; nothing may run then
  bool tests_draft = false;  // if so, the draft and the workspace's policy can only tighten, trusted or not
  TrustRequest trust;
  ApprovalDial own_approval;  // the kinds that may be asked about, less any that the workspace's files add
  Strings warnings;           // about what was accepted, and probably does not do what was meant
  Strings not_applied;        // what a Compose file or a devcontainer.json asks for, and does not get
  Escalations escalations;    // the profile's reach beyond a plain sandbox

  // Until the workspace's files are trusted, only what tightens is taken from them.
  Policy policy(bool trusted) const;
  // A `deny` rule or default of the system layer for this kind, as its place; else empty.
  std::string system_denial(CrossingKind kind) const;
};

}  // namespace keepup
