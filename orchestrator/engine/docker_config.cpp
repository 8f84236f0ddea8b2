#include "engine/docker_config.h"

#include <unistd.h>

#include "base/digest.h"
#include "base/error.h"
#include "base/files.h"
#include "base/json.h"
#include "base/path.h"
#include "base/subprocess.h"

namespace keepup {
namespace {

constexpr const char* hub_server = "https://index.docker.io/v1/";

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

std::string server_host(std::string server) {
  if (const std::size_t scheme = server.find("://"); scheme != std::string::npos) server.erase(0, scheme + 3);
  server = server.substr(0, server.find('/'));
  return server == "index.docker.io" ? "docker.io" : server;
}

Json ask_helper(const std::string& helper, const std::string& server, const Environment& environment) {
  const std::string name = cat("docker-credential-", helper);
  const std::string program = find_program(name, environment);
  if (program.empty())
    throw Error(cat("the credential helper ", name, " is not on PATH"), "install it, or edit Docker's config.json");
  const Captured reply = capture({.argv = {program, "get"}, .environment = environment, .input = server});
  if (reply.status != 0) return {};
  const Json found = Json::parse_or_null(reply.out);
  if (found["Username"].text() == "<token>") return Json::object({{"identitytoken", found["Secret"]}});
  return Json::object({{"username", found["Username"]}, {"password", found["Secret"]}});
}

Json credentials_for(const std::string& registry, const Json& config, const Environment& environment) {
  const std::string server = registry == "docker.io" ? hub_server : registry;
  const Json& helper = config["credHelpers"][server].is_null() ? config["credsStore"] : config["credHelpers"][server];
  Json found = helper.text().empty() ? Json() : ask_helper(helper.text(), server, environment);
  for (const auto& [name, entry] : config["auths"].members()) {
    if (!found.is_null() || server_host(name) != registry) continue;
    const std::string pair = base64_decode(entry["auth"].text()).value_or("");
    if (contains(pair, ':'))
      found =
          Json::object({{"username", pair.substr(0, pair.find(':'))}, {"password", pair.substr(pair.find(':') + 1)}});
    for (const char* key : {"username", "password", "identitytoken"}) {
      if (!entry[key].text().empty()) found.set(key, entry[key]);
    }
  }
  return found.is_null() ? found : found.set("serveraddress", server);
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
  // It is only named, never chosen: another engine has other images, and maybe weaker limits.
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

std::string registry_of(const std::string& reference) {
  const std::string first = reference.substr(0, reference.find('/'));
  const bool is_host =
      contains(reference, '/') && (contains(first, '.') || contains(first, ':') || first == "localhost");
  return is_host ? server_host(first) : "docker.io";
}

std::string registry_auth(const std::string& reference, const Environment& environment) {
  const Json found = credentials_for(registry_of(reference), read_config(environment), environment);
  return found.is_null() ? "" : base64_url(found.dump());
}

std::string build_auth(const Environment& environment) {
  const Json config = read_config(environment);
  Json all = Json::object();
  for (const char* section : {"auths", "credHelpers"}) {
    for (const auto& entry : config[section].members()) {
      const Json found = credentials_for(server_host(entry.first), config, environment);
      if (!found.is_null()) all.set(found["serveraddress"].text(), found);
    }
  }
  return base64_url(all.dump());
}

std::string known_engine_socket(const Environment& environment) {
  try {
    return find_socket(environment).socket;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace keepup
