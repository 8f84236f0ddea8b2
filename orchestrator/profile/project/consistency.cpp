#include "profile/project/consistency.h"

#include "base/path.h"
#include "profile/commands.h"

namespace keepup {
namespace {

constexpr std::size_t most_services = 32;
constexpr std::size_t most_private_directories = 64;
constexpr std::size_t longest_setup = 100'000;

// `chain` leads to `name`. Those in `checked` are known to be in no cycle.
void check_dependencies(const Profile& profile, const std::string& name, Strings chain, Strings& checked) {
  if (contains(checked, name)) return;
  if (contains(chain, name))
    throw Error(cat(about_service(profile, name), " depends on itself"),
                cat("break the cycle: ", join(chain, " -> "), " -> ", name));
  chain.push_back(name);
  for (const std::string& other : profile.services.at(name).depends_on) {
    if (!profile.services.contains(other)) {
      Strings names;
      for (const auto& service : profile.services) names.push_back(service.first);
      throw Error(cat(about_service(profile, name), " depends on '", other, "', which is no service"),
                  suggest(other, names));
    }
    check_dependencies(profile, other, chain, checked);
  }
  checked.push_back(name);
}

void check_kind(const Profile& profile, const std::string& name, const Service& service) {
  const auto fail = [&](const char* problem, const char* remedy) {
    throw Error(cat(about_service(profile, name), problem), remedy);
  };
  if (service.image.empty() && parse_command(service.command).empty())
    fail(" has nothing to run", "give it an 'image' or a 'command'");
  if (service.image.empty() && (!service.entrypoint.empty() || !service.user.empty()))
    fail(" has an entrypoint or a user, and no image", "give it an 'image', or drop those");
  if (!service.image.empty() && profile.backend == BackendKind::process)
    fail(" has an image, which needs an engine", "give it a 'command' in its place, or use --backend docker");
  if (!profile.runtime.empty()) fail(" cannot share the network of a sandbox with another runtime", "drop 'runtime'");
  if (profile.sandbox_mode == SandboxMode::full_access && profile.network == NetworkMode::open)
    fail(" would listen on this machine's own network, which full-access shares", "add --network gated");
  try {
    if (!service.image.empty()) parse_arguments(service.command);
  } catch (const Error& error) {
    throw error.at(about_service(profile, name));
  }
}

}  // namespace

std::string about_service(const Profile& profile, const std::string& name) {
  return cat(profile.place_of(cat("services.", name, '.')), ": the service '", name, "'");
}

void check_setup(const Profile& profile) {
  const ProjectSetup& setup = profile.setup;
  if (setup.steps.empty() && profile.devcontainer.empty() && (!setup.inputs.empty() || !setup.allowed_hosts.empty()))
    throw Error(cat(profile.place_of("setup."), ": the set-up has nothing to run"), "add 'run: [COMMAND]'");
  if (setup_line(setup.steps).size() > longest_setup)
    throw Error(cat(profile.place_of("setup.run"), ": the set-up's commands are longer than ", longest_setup, " bytes"),
                "move them to a script, and name that under 'inputs'");
  const Strings& folders = profile.private_directories;
  if (folders.size() > most_private_directories)
    throw Error(cat(profile.place_of("private_directories"), ": more than ", most_private_directories, " folders"),
                "name a folder that holds several of them");
  for (const std::string& folder : folders) {
    if (is_beneath_any(folder, folders))
      throw Error(cat(profile.setting("private_directories", folder).place, ": ", folder, " is in another private one"),
                  "keep only the outer one");
  }
}

void check_services(const Profile& profile) {
  if (profile.services.size() > most_services)
    throw Error(cat(profile.place_of("services."), ": more than ", most_services, " services"), "leave some out");
  std::map<std::uint16_t, std::string> listeners;
  for (const PortPair& ports : profile.host_ports) listeners[ports.inside] = "a host port";
  Strings checked;
  for (const auto& [name, service] : profile.services) {
    check_kind(profile, name, service);
    check_dependencies(profile, name, {}, checked);
    const std::string self = cat("the service '", name, "'");
    for (const PortPair& ports : service.ports) {
      const std::string& first = listeners.try_emplace(ports.inside, self).first->second;
      if (first != self)
        throw Error(cat(about_service(profile, name), " listens on port ", ports.inside, ", and so does ", first),
                    "all in one sandbox share its loopback; have one of them listen on another port");
    }
  }
}

}  // namespace keepup
