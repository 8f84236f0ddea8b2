#include "engine/registry_auth.h"

#include "base/error.h"
#include "base/json.h"
#include "base/subprocess.h"
#include "digest/digest.h"
#include "host/docker_config.h"

namespace keepup {
namespace {

constexpr const char* hub_server = "https://index.docker.io/v1/";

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

}  // namespace

std::string registry_of(const std::string& reference) {
  const std::string first = reference.substr(0, reference.find('/'));
  const bool is_host =
      contains(reference, '/') && (contains(first, '.') || contains(first, ':') || first == "localhost");
  return is_host ? server_host(first) : "docker.io";
}

std::string registry_auth(const std::string& reference, const Environment& environment) {
  const Json found = credentials_for(registry_of(reference), Json::parse(docker_config_text(environment)), environment);
  return found.is_null() ? "" : base64_url(found.dump());
}

std::string build_auth(const Environment& environment) {
  const Json config = Json::parse(docker_config_text(environment));
  Json all = Json::object();
  for (const char* section : {"auths", "credHelpers"}) {
    for (const auto& entry : config[section].members()) {
      const Json found = credentials_for(server_host(entry.first), config, environment);
      if (!found.is_null()) all.set(found["serveraddress"].text(), found);
    }
  }
  return base64_url(all.dump());
}

}  // namespace keepup
