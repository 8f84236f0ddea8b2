// A profile is the set of settings that say what a sandbox may reach and use. Each remembers where it came from.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "base/error.h"
#include "base/units.h"
#include "profile/source.h"
#include "rules/crossing.h"

namespace keepup {

// SandboxMode and NetworkMode are ordered from the least access to the most, and are compared by that order.
enum class SandboxMode { read_only, workspace_write, full_access };
constexpr std::array<std::string_view, 3> names_of(SandboxMode /*tag*/) {
  return {"read-only", "workspace-write", "full-access"};
}
enum class NetworkMode { none, gated, open };
constexpr std::array<std::string_view, 3> names_of(NetworkMode /*tag*/) { return {"none", "gated", "open"}; }

enum class BackendKind { docker, process, kubernetes };
constexpr std::array<std::string_view, 3> names_of(BackendKind /*tag*/) { return {"docker", "process", "kubernetes"}; }

// The `approval` setting: the kinds of crossing for which `ask` is put to a person. For the rest, `ask` is a denial.
struct ApprovalDial {
  std::set<CrossingKind> asked;

  bool asks(CrossingKind kind) const { return asked.contains(kind); }
  // "on-request", "never", or the kinds that are asked about.
  std::string text() const;
  static ApprovalDial parse(const std::string& text);
  // Requests, pushes and signatures are asked about as connections are, unless `named` says otherwise.
  static ApprovalDial of(const std::map<CrossingKind, bool>& named);
  // The kinds that this asks about and `other` does not, by their keys. "network" stands for those that go with it too.
  Strings beyond(const ApprovalDial& other) const;
};

// Zero is no limit.
struct Limits {
  Duration timeout{0};
  Duration idle{0};
  std::int64_t memory = 0;
  std::int64_t pids = 0;
  std::int64_t shm = 0;
  std::int64_t output = 0;
  std::int64_t egress = 0;
  std::int64_t cache = 0;
  double cpus = 0;

  // Each limit by its key, in comparable numbers.
  std::map<std::string, double> amounts() const;
};

// Zero is no limit.
struct Budget {
  std::int64_t max_requests = 0;
  std::int64_t max_tokens = 0;
  double max_budget_usd = 0;

  void lower_to(const Budget& most);
  bool operator==(const Budget&) const = default;
};

// A way to an API whose key stays outside the sandbox.
struct Route {
  std::string upstream;
  std::string header = "Authorization";
  std::string secret;        // the host variable that holds the key
  std::string base_url_env;  // the variables that the command gets
  std::string key_env;
  Budget budget;
  double input_price = 0;  // dollars for a million tokens
  double output_price = 0;
  std::optional<double> cached_input_price;
  bool operator==(const Route&) const = default;
};

// Where a credential's secret is found. The first of these that has one gives it.
struct SecretOrigin {
  Strings variables;
  std::string file;
  Strings command;
  bool asks_git = false;  // the user's git credential helper
  bool operator==(const SecretOrigin&) const = default;
};

// A login that works in the sandbox, where only a stand-in for its secret is.
struct Credential {
  std::vector<HostPattern> hosts;
  SecretOrigin from;
  Strings variables;  // these hold the stand-in inside
  std::string username = "x-access-token";
  Strings headers;  // where the stand-in may be, besides Authorization
  bool in_netrc = false;
  Duration refresh = std::chrono::minutes(5);
  Strings read_paths;  // a POST to one of these only reads
  Strings graphql_paths;
  const Strings& holders() const { return variables.empty() ? from.variables : variables; }
  bool operator==(const Credential&) const = default;
};

// A port on the host's loopback, and the one inside that it is joined to.
struct PortPair {
  std::uint16_t host = 0;
  std::uint16_t inside = 0;
  // "HOST:INSIDE", or one number when they are equal.
  std::string text() const { return host == inside ? cat(host) : cat(host, ':', inside); }
  bool operator==(const PortPair&) const = default;
  bool operator<(const PortPair& other) const { return std::pair(host, inside) < std::pair(other.host, other.inside); }
};

// The commands of one step of a set-up, each as its words. They run side by side.
using SetupStep = std::vector<Strings>;

struct ProjectSetup {
  std::vector<SetupStep> steps;
  Strings inputs;  // paths, which may have wildcards
  std::vector<HostPattern> allowed_hosts;
  bool has_services = false;  // they run beside it, as a dev container's lifecycle commands expect
};

// A file or folder of the workspace, of which a service gets a read-only copy.
struct ServiceFile {
  std::string path;
  std::string target;
  bool may_be_data = false;  // a folder that was meant to be writable
  bool operator==(const ServiceFile&) const = default;
};

// A server that runs beside the command, and shares only its network. profile/commands.h reads its commands.
struct Service {
  static constexpr Duration default_timeout = std::chrono::seconds(45);

  std::string image;  // empty for a command from the sandbox's own toolchain
  std::string command;
  std::string entrypoint;
  std::string ready;
  std::string user;
  std::string folder;
  Environment variables;
  std::vector<PortPair> ports;  // the service listens on `inside`, and `host` on the sandbox's loopback leads there too
  Duration timeout = default_timeout;
  Strings depends_on;
  Strings aliases;
  std::vector<ServiceFile> files;
  bool runs_once = false;  // it is ready when it has exited with 0
  bool operator==(const Service&) const = default;
};

// How a Dockerfile is built.
struct BuildOptions {
  std::string context;  // empty for the Dockerfile's own folder
  Environment arguments;
  std::string target;
  bool operator==(const BuildOptions&) const = default;
};

// What only a devcontainer.json can set.
struct ContainerLayout {
  std::string user;       // a name for the caller's own id
  std::string workspace;  // a second path inside at which the workspace is mounted
  bool starts_there = false;
  std::vector<PortPair> optional_ports;  // published ports that are left out when they are taken
};

// Where and how the kubernetes back end makes its pods. An empty name is the kubeconfig's, or none.
struct KubernetesSettings {
  std::string context;
  std::string in_namespace;
  std::string runtime_class;
  std::map<std::string, std::string> node_selector;
  std::string helper_image = "busybox";
  std::string cache_claim;
  Duration deadline{0};  // see pod_deadline
  Duration schedule_timeout = std::chrono::seconds(15);
};

// One value as it was written, and where.
struct Setting {
  std::string key;
  std::string value;
  std::string place;
  Layer layer = Layer::built_in;
  bool in_list = false;
  Strings path;                       // the key's parts, which may themselves hold dots
  std::string written;                // `value` before paths were made absolute
  bool is_from_project_file = false;  // a Compose file or a devcontainer.json; its variables are not filled in
};

// The `image` that stands for the host's own toolchain, mounted read-only.
constexpr const char* host_image = "host";

struct Recipe;

// Paths are absolute, with symlinks not yet resolved.
struct Profile {
  std::string name;
  std::string description;
  std::string base;     // the built-in profile that it extends, if any
  std::string version;  // when it comes from a published record
  SandboxMode sandbox_mode = SandboxMode::read_only;
  ApprovalDial approval;
  NetworkMode network = NetworkMode::none;
  std::vector<HostPattern> allowed_hosts;
  std::vector<HostPattern> denied_hosts;
  std::map<std::string, std::string> host_addresses;

  std::vector<PortPair> host_ports;
  std::vector<PortPair> published_ports;
  std::map<std::string, Route> routes;
  Budget budget;  // a cap on each route's own
  std::map<std::string, Credential> credentials;
  bool ssh_agent = false;
  std::vector<HostPattern> opened_hosts;  // those with a credential or a `request` rule, whose TLS the daemon ends
  Strings writable;
  Strings readable;
  Strings hidden;
  Strings shown;                   // .env files that are not hidden by default
  bool hides_deep_dotenv = false;  // .env files are hidden at any depth, and not only at the root
  Strings restricted;  // plain paths, as written, that `ask` and `deny` rules name; they are treated as protected
  Strings own_files;   // the profile and policy files that it was read from; protected too
  Strings inherited_variables;
  Environment variables;
  Strings variable_files;
  Environment file_variables;                 // what those files hold
  std::optional<Error> variable_files_error;  // it stops a launch, but not a command that only shows the profile
  std::string cwd;
  std::string image;
  std::string dockerfile;
  BuildOptions build;
  ProjectSetup setup;
  Strings private_directories;
  std::map<std::string, Service> services;
  Strings compose_files;
  std::string devcontainer;  // a path, "true" to look for the file, or empty
  ContainerLayout layout;
  Environment borrowed_variables;  // what those two kinds of file took from the caller's variables, or from a .env
  BackendKind backend = BackendKind::docker;
  std::string runtime;
  KubernetesSettings kubernetes;
  Strings command;
  std::shared_ptr<const Recipe> agent;  // under `keepup agent`
  std::string model;
  std::string instructions_file;
  std::string instructions;
  std::map<Effect, Strings> tools;
  Limits limits;
  Strings policy_files;
  std::vector<Source> inline_policies;
  Duration wait{0};
  bool watch_writes = false;
  bool caches = false;
  bool history = false;
  bool stage = false;

  std::vector<Setting> settings;

  bool uses_host_image() const { return image == host_image && dockerfile.empty(); }
  // The last setting of `key`, or of that item in it; a blank one if there is none.
  const Setting& setting(std::string_view key, std::string_view value = {}) const;
  // The place of the first setting whose key starts so.
  std::string place_of(const std::string& prefix) const;
};

// Throws when the file is missing.
std::string dockerfile_text(const Profile& profile);

}  // namespace keepup
