#include "cli/context.h"

#include <unistd.h>

#include "base/names.h"
#include "client/inheritance.h"
#include "client/terminal.h"
#include "digest/digest.h"
#include "gate/launch.h"

namespace keepup::cli {

std::vector<Option> profile_options(std::vector<Option> more) {
  std::vector<Option> options{
      {"-p,--profile", "NAME", "a profile's name, or a file's path"},
      {"-s,--sandbox", "MODE", "read-only, workspace-write or full-access", "sandbox"},
      {"-a,--approval", "POLICY", "on-request or never", "approval"},
      {"--network", "MODE", "none, gated or open", "network.mode"},
      {"--allow-host", "HOST[:PORT]", "allow connections to a host, or to a set such as @pypi",
       "network.allowed_domains"},
      {"--add-host", "NAME:IP", "give a name a fixed address", "network.hosts"},
      {"--host-port", "HOST[:INSIDE]", "reach this port of the host on localhost inside", "network.host_ports"},
      {"--publish", "[HOST:]INSIDE", "serve a port inside on the host's loopback", "network.publish"},
      {"--credential", "NAME", "use a login whose secret stays outside: github, gitlab, npm, pypi or your own",
       "credentials"},
      {"--ssh-agent", "", "use your ssh keys and sign commits, asking for each signature", "ssh_agent"},
      {"--writable,--add-dir", "DIR", "mount a folder, writable", "additional_directories"},
      {"--readable", "DIR", "mount a folder, read-only", "readable_directories"},
      {"--hide", "PATH", "make a file or folder unreadable", "hide"},
      {"--show", "PATH", "let a .env file be read, which is hidden by default", "show"},
      {"-e,--env", "NAME[=VALUE]", "pass or set a variable", "env"},
      {"--env-file", "FILE", "set the variables in a .env file", "env.files"},
      {"-C,--cd", "DIR", "start in this folder", "cwd"},
      {"--image", "REF", "use this image instead of the host's toolchain", "image"},
      {"--devcontainer", "", "take the image, services and set-up from the project's devcontainer.json",
       "devcontainer"},
      {"--timeout", "TIME", "stop the command after this long, such as 10m", "limits.timeout"},
      {"--memory", "SIZE", "limit memory, such as 2G", "limits.memory"},
      {"--policy", "FILE", "add a policy file", "policy"},
      {"--wait", "TIME", "hold a crossing this long for an answer", "wait"},
      {"--backend", "NAME", "docker, kubernetes, or process for no engine", "backend"},
      {"--trust", "SHA256", "trust this exact content of the workspace's keepup files"}};
  std::ranges::move(more, std::back_inserter(options));
  return options;
}

wire::Invocation invocation_of(const Arguments& arguments) {
  wire::Invocation invocation{.folder = current_folder(),
                              .environment = to_entries(current_environment()),
                              .profile = arguments.get("--profile"),
                              .inheritance = own_inheritance()};
  if (arguments.has("--profile") && invocation.profile.empty())
    throw Error("--profile: the name is empty", "see 'keepup profile list'");
  for (const auto& [option, value] : arguments.given) {
    if (!option->key.empty())
      invocation.overrides.push_back({long_name(*option), option->key, option->value.empty() ? "true" : value});
  }
  for (const std::string& text : arguments.all("--trust")) {
    const std::string digest = lower(text.starts_with("sha256:") ? text.substr(7) : text);
    if (!is_sha256(digest)) {
      throw Error(cat("--trust: '", text, "' is not a SHA-256"),
                  "give all 64 digits, as 'keepup profile show' prints them");
    }
    invocation.trusted_digests.push_back(digest);
  }
  return invocation;
}

wire::Launch base_launch(const Arguments& arguments) {
  wire::Launch launch{.name = arguments.get("--name"), .invocation = invocation_of(arguments)};
  if (!launch.name.empty() && arguments.has("--profile"))
    throw Error("--profile cannot change a sandbox that is up", "drop it, or drop --name");
  return launch;
}

std::unique_ptr<Database> open_database() {
  return std::make_unique<Database>(folders_of(current_environment()).state, Database::Missing::treat_as_empty);
}

Caller current_caller() { return locate_caller(current_folder(), current_environment()); }

std::string current_project() { return current_caller().workspace; }

CrossingKind parse_kind(const std::string& text) { return parse_name<CrossingKind>(text, "kind"); }

bool check_trust(const Configuration& config, const wire::Invocation& invocation) {
  if (!config.rejection.empty()) throw Error(config.rejection);
  for (const Strings* lines : {&config.warnings, &config.not_applied}) {
    for (const std::string& warning : *lines) print_notice(cat("warning: ", warning));
  }
  if (config.trust.empty() || is_trusted(config, invocation, *open_database())) return true;
  Strings files;
  for (const auto& file : config.trust.files) files.push_back(file.first);
  print_notice(
      cat("not yet trusted: ", join(files, ", "), " would widen ", join(texts_of(config.trust.widenings), ", ")));
  print_notice(cat("  a run will ask first, unless given --trust ", config.trust.digest()));
  return false;
}

}  // namespace keepup::cli
