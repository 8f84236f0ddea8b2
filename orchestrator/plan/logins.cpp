#include "plan/logins.h"

#include "base/path.h"
#include "git/config.h"
#include "host/tool_settings.h"
#include "plan/variables.h"
#include "profile/credentials.h"
#include "rules/login_crossings.h"
#include "wire/ssh_format.h"

namespace keepup {
namespace {

void add_to_home_file(SandboxPlan& plan, const char* name, const std::string& text) {
  std::vector<wire::HomeEntry>& entries = plan.setup.home;
  const std::string path = plan.home.child(name).str();
  const auto found = std::ranges::find(entries, path, &wire::HomeEntry::path);
  (found == entries.end() ? entries.emplace_back(wire::HomeEntry{path}) : *found).content += text;
}

// As a URL has it: without the port, if that is the usual one.
std::string authority_of(const HostPattern& host) { return host.port() == 443 ? host.name() : host.text(); }

// Git's own patterns have nothing for "any port", so the helper does the matching.
std::string credential_helper(const Credential& credential, const std::string& stand_in) {
  Strings hosts;
  for (const HostPattern& host : credential.hosts) {
    hosts.push_back(cat("host=", host.text()));
    if (host.matches({host.name(), 443}))
      append_all(hosts, {cat("host=", host.name()), cat("host=", host.name(), ":443")});
  }
  return cat("!f() { while read -r line; do case $line in ", join(hosts, "|"), ") echo username=", credential.username,
             "; echo password=", stand_in, ";; esac; done; }; f");
}

void add_client_settings(SandboxPlan& plan, const Credential& credential, const std::string& stand_in) {
  std::string git = git_config_lines({"credential.helper", credential_helper(credential, stand_in)});
  for (const HostPattern& host : credential.hosts) {
    if (host.is_wildcard()) continue;
    if (credential.in_netrc)
      add_to_home_file(plan, ".netrc",
                       cat("machine ", host.name(), " login ", credential.username, " password ", stand_in, '\n'));
    if (!host.is_for_any_port())
      add_to_home_file(plan, ".npmrc", cat("//", authority_of(host), "/:_authToken=", stand_in, '\n'));
    if (plan.profile.ssh_agent || !host.matches({host.name(), 443})) continue;
    // With no agent, a remote that is written for ssh works over HTTPS.
    for (const std::string& start :
         {cat("git@", host.name(), ':'), cat("ssh://git@", host.name(), '/'), cat("ssh://git@", host.name(), ":22/")})
      git += git_config_lines({cat("url.https://", host.name(), "/.insteadof"), start});
  }
  add_to_home_file(plan, ".gitconfig", git);
  for (const std::string& line : plan.host.toolchain.npm_registries) {
    const std::string authority = split_address(line.substr(line.find('=') + 1)).first;
    if (std::ranges::any_of(credential.hosts,
                            [&](const auto& host) { return glob_match(authority_of(host), authority); }))
      add_to_home_file(plan, ".npmrc", cat(line, '\n'));
  }
}

void add_signers(SandboxPlan& plan) {
  std::string git = git_config_lines({"user.signingkey", ssh::users_signing_key});
  for (const char* format : ssh::signing_formats)
    git +=
        git_config_lines({cat("gpg.", format, ".program"), cat(wire::guest_folder, '/', ssh::signer_prefix, format)});
  add_to_home_file(plan, ".gitconfig", git);
}

// What the clients that read `name` would trust without keepup.
Strings usual_authorities(const std::string& name, const Environment& given, const Toolchain& toolchain) {
  const std::string own = variable(given, name);
  const std::string openssl = variable(given, "SSL_CERT_FILE");
  if (!own.empty()) return {own};
  if (name == "NODE_EXTRA_CA_CERTS") return {};
  if (name == "CURL_CA_BUNDLE" && !openssl.empty()) return {openssl};
  Strings files{system_authorities};
  if (!openssl.empty()) files.push_back(openssl);
  if (name == "GIT_SSL_CAINFO") append_all(files, toolchain.git_authorities);
  return files;
}

void plan_trust(SandboxPlan& plan, const Caller& caller) {
  Environment given = passed_variables(plan.profile, caller.environment);
  given.insert(caller.environment.begin(), caller.environment.end());
  const auto sources_for = [&](const std::string& name) {
    Strings files = usual_authorities(name, given, plan.host.toolchain);
    for (std::string& file : files) file = file == system_authorities ? file : absolute_path(file, plan.host.cwd);
    return files;
  };
  std::map<Strings, std::string> names;
  for (const std::string name : authority_variables) {
    const bool is_folder = name == "SSL_CERT_DIR" || name == "GIT_SSL_CAPATH";
    // npm is content with Node's variable, unless one of its own is set.
    if (is_folder || (lower(name) == "npm_config_cafile" && !given.contains(name))) continue;
    const auto [sources, file] = *names.try_emplace(sources_for(name), cat("authorities-", names.size(), ".pem")).first;
    plan.trust_files[file] = sources;
    plan.trust_variables[name] = child_of(wire::guest_folder, file);
  }
  plan.trust_files[java_trust_store] = sources_for("");
}

}  // namespace

void plan_logins(SandboxPlan& plan, const Caller& caller) {
  const Profile& profile = plan.profile;
  for (const auto& [name, credential] : profile.credentials) {
    if (profile.network != NetworkMode::gated || !plan.fence.is_boundary()) {
      throw Error(cat(credential_setting(profile, name).place, ": the credential '", name,
                      "' needs a fenced sandbox behind the gate"),
                  "use network mode gated, with sandbox read-only or workspace-write");
    }
    add_client_settings(plan, credential, stand_in_for(name));
  }
  if (profile.ssh_agent && !plan.fence.is_boundary()) {
    throw Error(cat(profile.setting("ssh_agent").place,
                    ": under full-access your keys can be read, and no signature is asked about"),
                "use sandbox read-only or workspace-write, or pass -e SSH_AUTH_SOCK");
  }
  plan.setup.serves_agent = profile.ssh_agent;
  if (profile.ssh_agent) add_signers(plan);
  if (!profile.opened_hosts.empty()) plan_trust(plan, caller);
}

void add_login_variables(Environment& variables, const SandboxPlan& plan) {
  for (const auto& entry : plan.profile.credentials) {
    for (const std::string& name : entry.second.from.variables) variables.erase(name);
  }
  for (const auto& [name, credential] : plan.profile.credentials) {
    for (const std::string& holder : credential.holders()) variables[holder] = stand_in_for(name);
  }
  if (plan.setup.serves_agent) variables["SSH_AUTH_SOCK"] = ssh::agent_socket;
  if (plan.trust_files.empty()) return;
  for (const auto& [name, file] : plan.trust_variables) variables[name] = file;
  std::string& java = variables["JAVA_TOOL_OPTIONS"];
  java =
      cat("-Djavax.net.ssl.trustStore=", child_of(wire::guest_folder, java_trust_store), java.empty() ? "" : " ", java);
}

}  // namespace keepup
