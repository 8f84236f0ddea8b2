// A plan holds everything about a sandbox that is decided before it exists. It is computed from a profile and facts
// about the host, with no I/O, so a dry run and most tests need no engine.
#pragma once

#include "host/facts.h"
#include "plan/fence.h"
#include "wire/guest_messages.h"

namespace keepup {

constexpr const char* go_proxy_host = "proxy.golang.org";
constexpr const char* instructions_name = ".keepup-instructions.md";
constexpr const char* sandbox_hostname = "keepup";

// A folder in memory that starts empty and ends with the sandbox.
struct PrivateFolder {
  GuestPath path;
  std::string mode;       // in octal
  std::int64_t size = 0;  // 0 for no limit
};

enum class NetworkNamespace {
  closed,   // loopback only; any other connection is refused, or handed to the daemon
  bridged,  // its own, with a way out; where there is no engine to make a bridge, that way is the daemon
  shared,   // the host's
  joined    // that of the sandbox which a service serves
};

// A folder of the host's of which a sandbox on another machine gets a copy. A writable one's changes come back.
struct CopiedFolder {
  HostPath host_path;
  std::vector<GuestPath> places;
  Access access = Access::read_only;
  MountRole role = MountRole::toolchain;
  std::set<std::string> covered;  // the keys, as in "./node_modules", at which other copies are mounted

  bool is_writable() const { return access == Access::read_write; }
};

struct SandboxPlan {
  Profile profile;
  HostFacts host;
  HostPath workspace;
  GuestPath home;
  GuestPath cache;  // where the project's cache is inside; empty without one
  Fence fence;
  std::vector<PrivateFolder> private_folders;
  NetworkNamespace network = NetworkNamespace::closed;
  std::map<GuestPath, std::string> links;  // the symlinks of the host image, with their text
  wire::Setup setup;
  std::uint16_t go_proxy_port = 0;                   // inside; 0 unless the profile allows `go_proxy_host`
  std::map<std::uint16_t, std::string> route_ports;  // a loopback port inside, and the route behind it
  Environment variables;                             // these override the image's
  // Where TLS is opened, the sandbox gets files with its own authority's certificate. This has each by its name, with
  // the host's files whose certificates it also holds.
  std::map<std::string, Strings> trust_files;
  Environment trust_variables;  // these name those files

  bool has_resolver = false;                               // a guest answers name look-ups
  std::map<std::uint16_t, std::uint16_t> forwarded_ports;  // a loopback port inside, and the service's port behind it
  // A dev container may have all the workspace's mounts once more, under this path. The fence knows only their own.
  GuestPath second_workspace;
  Strings not_applied;
  std::string service;         // the name of the one that this is the sandbox of, if it is a service's
  std::string joined_network;  // see Instance::network_handle

  // On another machine, these stand for the fence's mounts. The files are single ones of the toolchain.
  std::vector<CopiedFolder> copies;
  std::vector<HostPath> copied_files;
  bool is_named = false;

  bool is_remote() const { return !host.elsewhere.empty(); }
  // True when what a command changes is first a stage's: to be applied by hand, or when it comes back.
  bool stages_changes() const { return profile.stage || (is_remote() && fence.sandbox != SandboxMode::read_only); }

  // Where else a mount is; nothing for one outside the workspace.
  std::optional<GuestPath> second_path(const GuestPath& path) const;
  // The path that the fence knows, for one that a command has used.
  std::string own_path(const std::string& inside) const;
  // The path inside at which a command starts, for a folder of the host's.
  std::string start_folder(const std::string& folder) const;
  bool uses_host_image() const { return profile.uses_host_image(); }
  const std::string& describe_image() const { return profile.dockerfile.empty() ? profile.image : profile.dockerfile; }
  // Equal for two plans only if an unused container made for one would serve the other.
  std::string container_key() const;
  // The user's own, where the sandbox has it.
  std::string shell() const;
};

// Throws for settings that cannot be carried out together, such as a start folder that is not mounted.
SandboxPlan plan_sandbox(Profile profile, const Caller& caller, HostFacts host);
// Fills in the private folders, the network and what the guest is told, from the profile, the user and the fence.
void plan_setup(SandboxPlan& plan);

// The command as given, else the profile's, else a shell. Under a recipe, `command` is the agent's arguments.
Strings command_or_default(const Strings& command, const SandboxPlan& plan);

}  // namespace keepup
