#pragma once

#include "plan/mounts.h"
#include "wire/guest_messages.h"

namespace keepup {

constexpr const char* go_proxy_host = "proxy.golang.org";

constexpr const char* instructions_name = ".keepup-instructions.md";
constexpr const char* sandbox_hostname = "keepup";

// Everything about a sandbox that is decided before it exists.
struct SandboxPlan {
  Profile profile;
  HostFacts host;
  std::string workspace;
  std::string home;
  std::string cache;  // where the project's cache is inside; empty without one
  std::vector<Mount> mounts;
  std::map<std::string, std::string> links;  // the symlinks of the host image, with their text
  wire::Setup setup;
  std::uint16_t go_proxy_port = 0;                   // inside; 0 unless the profile allows `go_proxy_host`
  std::map<std::uint16_t, std::string> route_ports;  // a loopback port inside, and the route behind it
  Environment variables;                             // these override the image's

  bool fenced() const { return profile.fence != Fence::full_access; }
  bool uses_host_image() const { return profile.image == host_image && profile.dockerfile.empty(); }
  bool shares_host_network() const { return !fenced() && profile.network == NetworkMode::open; }
  const std::string& describe_image() const { return profile.dockerfile.empty() ? profile.image : profile.dockerfile; }
  bool watches_writes() const { return fenced() && profile.watch_writes; }
  // True when the broker admits git's ordinary files.
  bool git_is_open() const;
  // Equal for two plans only if one's unused container would serve the other.
  std::string container_key() const;
  // The `sandbox` object of the log.
  Json describe() const;
};

SandboxPlan plan_sandbox(Profile profile, const Site& site, HostFacts host);
// Fills in what the guest is told, from the profile, the user and the mounts.
void plan_setup(SandboxPlan& plan);

// The command as given, else the profile's, else a shell.
Strings command_or_default(const Strings& command, const SandboxPlan& plan);

}  // namespace keepup
