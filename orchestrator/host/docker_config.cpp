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

EngineAddress unix_address(const std::string& url, const std::string& origin) {
  if (!url.starts_with("unix:///")) {
    throw Error(cat(origin, ": the engine at '", url, "' is not on a local unix socket"),
                "keepup mounts your files, so it needs an engine on this machine, such as unix:///var/run/docker.sock; "
                "or use --backend process");
  }
  return {url.substr(7), origin};
}

EngineAddress find_socket(const Environment& environment) {
  if (const std::string host = variable(environment, "DOCKER_HOST"); !host.empty())
    return unix_address(host, "DOCKER_HOST");
  std::string context = variable(environment, "DOCKER_CONTEXT");
  if (context.empty()) context = read_config(environment)["currentContext"].text();
  if (!context.empty() && context != "default") {
    const std::string origin = cat("the Docker context '", context, "'");
    const Json meta = read_json(cat(config_folder(environment), "/contexts/meta/", sha256_hex(context), "/meta.json"));
    if (meta.is_null()) throw Error(cat(origin, " does not exist"), "see 'docker context ls', or set DOCKER_HOST");
    return unix_address(meta["Endpoints"]["docker"]["Host"].text(), origin);
  }
  std::string runtime = variable(environment, "XDG_RUNTIME_DIR");
  if (runtime.empty()) runtime = cat("/run/user/", geteuid());
  const Strings usual{"/var/run/docker.sock", cat(runtime, "/docker.sock"), cat(runtime, "/podman/podman.sock"),
                      "/run/podman/podman.sock"};
  const auto found = std::ranges::find_if(usual, best_effort::exists);
  if (found == usual.end()) return {usual.front()};
  // The alternative is only suggested, never chosen: another engine has other images, and maybe weaker limits.
  const auto open =
      std::find_if(found, usual.end(), [](const std::string& path) { return access(path.c_str(), W_OK) == 0; });
  return {.socket = *found, .alternative = open == usual.end() || open == found ? "" : *open};
}

}  // namespace

EngineAddress find_engine(const Environment& environment) {
  EngineAddress address = find_socket(environment);
  try {
    if (const std::string text = variable(environment, "KEEPUP_ENGINE_TIMEOUT"); !text.empty())
      address.patience = address.ping_patience = parse_duration(text);
  } catch (const Error& error) {
    throw error.at("KEEPUP_ENGINE_TIMEOUT");
  }
  return address;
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
