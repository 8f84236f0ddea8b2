#include "host/docker_config.h"

#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/json.h"
#include "base/path.h"
#include "digest/digest.h"

namespace keepup {
namespace {

std::string config_folder(const Environment& environment) {
  const std::string chosen = variable(environment, "DOCKER_CONFIG");
  return chosen.empty() ? child_of(variable(environment, "HOME"), ".docker") : chosen;
}

Json read_json(const std::string& path) {
  if (!best_effort::exists(path)) return {};
  const std::string text = read_file(path).value_or("");
  try {
    return trim(text).empty() ? Json() : Json::parse(text);
  } catch (const Error& error) {
    throw Error(cat(path, ": ", error.what()), "repair the file, as Docker's own client needs it too");
  }
}

Json read_config(const Environment& environment) {
  return read_json(child_of(config_folder(environment), "config.json"));
}

EngineAddress local_address(const std::string& socket) { return {.url = cat("unix://", socket), .socket = socket}; }

// "[USER@]HOST[:PORT][/PATH]"
void read_far_address(std::string rest, EngineAddress& address) {
  if (const std::size_t slash = rest.find('/'); slash != std::string::npos) {
    if (slash + 1 < rest.size()) address.far_socket = rest.substr(slash);
    rest.resize(slash);
  }
  if (const std::size_t at = rest.rfind('@'); at != std::string::npos) {
    address.user = rest.substr(0, at);
    rest.erase(0, at + 1);
  }
  if (const std::size_t colon = rest.rfind(':'); colon != std::string::npos && !rest.ends_with(']')) {
    address.port = parse_port(rest.substr(colon + 1));
    rest.resize(colon);
  }
  address.host = rest.starts_with('[') && rest.ends_with(']') ? rest.substr(1, rest.size() - 2) : rest;
}

EngineAddress parse_address(std::string url, const std::string& origin) {
  constexpr const char* remedy = "write it like unix:///var/run/docker.sock, ssh://USER@HOST or tcp://HOST:2376";
  if (!has_text(url, "://") && !url.starts_with('/')) url.insert(0, "tcp://");
  EngineAddress address{.url = url, .origin = origin};
  const bool is_ssh = url.starts_with("ssh://");
  try {
    if (url.starts_with("unix:///")) address.socket = url.substr(std::string_view("unix://").size());
    if (is_ssh || url.starts_with("tcp://")) read_far_address(url.substr(url.find("://") + 3), address);
  } catch (const Error& error) {
    throw Error(cat(origin, ": ", error.what()), remedy);
  }
  if (contains(address.user, ':'))
    throw Error(cat(origin, ": an engine's address cannot hold a password"), "use an ssh key, or a certificate");
  const bool is_plain = printable(url) == url && !address.host.empty() && !address.host.starts_with('-') &&
                        address.host.find_first_of(" ?#") == std::string::npos;
  if (!address.is_local() && (!is_plain || (!is_ssh && !(address.user + address.far_socket).empty())))
    throw Error(cat(origin, ": '", url, "' is not the address of an engine"), remedy);
  return address;
}

EngineAddress address_in_variables(const Environment& environment) {
  EngineAddress address = parse_address(variable(environment, "DOCKER_HOST"), "DOCKER_HOST");
  address.verifies_tls = !variable(environment, "DOCKER_TLS_VERIFY").empty();
  if (!address.url.starts_with("tcp://") || (!address.verifies_tls && variable(environment, "DOCKER_TLS").empty()))
    return address;
  address.tls_folder = variable(environment, "DOCKER_CERT_PATH");
  if (address.tls_folder.empty()) address.tls_folder = config_folder(environment);
  return address;
}

EngineAddress address_in_context(const Environment& environment, const std::string& context) {
  const std::string origin = cat("the Docker context '", context, "'");
  const std::string contexts = child_of(config_folder(environment), "contexts");
  const Json meta = read_json(cat(contexts, "/meta/", sha256_hex(context), "/meta.json"));
  if (meta.is_null()) throw Error(cat(origin, " does not exist"), "see 'docker context ls', or set DOCKER_HOST");
  EngineAddress address = parse_address(meta["Endpoints"]["docker"]["Host"].text(), origin);
  address.verifies_tls = !meta["Endpoints"]["docker"]["SkipTLSVerify"].boolean();
  const std::string tls_folder = cat(contexts, "/tls/", sha256_hex(context), "/docker");
  if (address.url.starts_with("tcp://") && (!address.verifies_tls || exists(tls_folder)))
    address.tls_folder = tls_folder;
  return address;
}

EngineAddress find_socket(const Environment& environment) {
  if (!variable(environment, "DOCKER_HOST").empty()) return address_in_variables(environment);
  std::string context = variable(environment, "DOCKER_CONTEXT");
  if (context.empty()) context = read_config(environment)["currentContext"].text();
  if (!context.empty() && context != "default") return address_in_context(environment, context);

  std::string runtime = variable(environment, "XDG_RUNTIME_DIR");
  if (runtime.empty()) runtime = cat("/run/user/", geteuid());
  const Strings usual{"/var/run/docker.sock", cat(runtime, "/docker.sock"), cat(runtime, "/podman/podman.sock"),
                      "/run/podman/podman.sock"};
  const auto found = std::ranges::find_if(usual, best_effort::exists);
  if (found == usual.end()) return local_address(usual.front());
  // The alternative is only suggested, never chosen: another engine has other images, and maybe weaker limits.
  const auto open =
      std::find_if(found, usual.end(), [](const std::string& path) { return access(path.c_str(), W_OK) == 0; });
  EngineAddress address = local_address(*found);
  if (open != usual.end() && open != found) address.alternative = *open;
  return address;
}

}  // namespace

std::optional<Duration> engine_timeout(const Environment& environment) {
  try {
    const std::string text = variable(environment, "KEEPUP_ENGINE_TIMEOUT");
    return text.empty() ? std::nullopt : std::optional(parse_duration(text));
  } catch (const Error& error) {
    throw error.at("KEEPUP_ENGINE_TIMEOUT");
  }
}

EngineAddress find_engine(const Environment& environment) {
  EngineAddress address = find_socket(environment);
  // ssh has its own limit on connecting, and says more.
  if (!address.is_local()) address.ping_patience = std::chrono::seconds(40);
  if (const auto timeout = engine_timeout(environment)) address.patience = address.ping_patience = *timeout;
  return address;
}

Environment environment_for_helpers(const Caller& caller) {
  Environment environment = caller.environment;
  Strings path = split(variable(environment, "PATH"), ':');
  std::erase_if(path, [&](const std::string& entry) { return !entry.starts_with('/') || caller.in_workspace(entry); });
  environment["PATH"] = join(path, ":");
  return environment;
}

// No sandbox starts in a folder that holds the home folder, but `keepup doctor` may be run there.
void require_outside_workspace(const std::string& path, const Caller& caller) {
  if (!caller.in_workspace(path) || is_within(best_effort::real_path_so_far(caller.folders.home), caller.workspace))
    return;
  throw Error(cat(path, " is part of the login to the engine or cluster, and is in the workspace"),
              "move it out, so that no sandbox can read or change it");
}

std::string known_engine_socket(const Environment& environment) {
  try {
    return find_socket(environment).socket;
  } catch (const Error&) {
    return {};
  }
}

std::string docker_config_text(const Environment& environment) { return read_config(environment).dump(); }

}  // namespace keepup
