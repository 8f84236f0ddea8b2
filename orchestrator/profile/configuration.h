#pragma once

#include "profile/ceiling.h"
#include "profile/policy_file.h"
#include "wire/client_messages.h"

namespace keepup {

// What files in the workspace ask for beyond the user's own configuration.
struct TrustRequest {
  std::map<std::string, std::string> files;  // path and SHA-256
  Strings widenings;

  bool empty() const { return widenings.empty(); }
  // The file's own SHA-256 or, for several, one that covers them all.
  std::string digest() const;
  bool answered_by(const Strings& digests) const;
  Crossing crossing(const std::string& workspace) const;
};

// All that the layers and the flags say about one launch.
struct Configuration {
  Site site;
  Profile profile;
  Ceiling ceiling;
  std::vector<PolicyFile> policy_files;
  int spares = 0;

  std::string rejection;     // why the profile's active record is not sound; nothing may run then
  bool tests_draft = false;  // then the draft and the workspace's policy only tighten, trusted or not
  TrustRequest trust;
  ApprovalDial own_approval;  // the dial, less whatever the workspace's files add to it
  Strings warnings;           // about what was accepted, and probably does not do what was meant
  Strings escalations;        // the profile's reach beyond a plain sandbox

  // Until the workspace's files are trusted, only what tightens is taken from them.
  Policy policy(bool trusted) const;
  // A `deny` rule or default of the system layer for this kind, as its place; else empty.
  std::string system_denial(Kind kind) const;
};

enum class Examples { must_pass, reported };

// Reads files and creates nothing.
Configuration load_configuration(const wire::Invocation& invocation, Examples examples = Examples::must_pass);

}  // namespace keepup
