#include "team/owner_grants.h"

namespace keepup {
namespace {

// Errs towards yes: two globs count as overlapping when their fixed beginnings and ends agree.
bool may_overlap(const std::string& first, const std::string& second) {
  const auto is_glob = [](const std::string& text) { return text.find_first_of("*?") != std::string::npos; };
  if (!is_glob(first) || !is_glob(second)) return glob_match(first, second) || glob_match(second, first);
  const std::size_t head = std::min(first.find_first_of("*?"), second.find_first_of("*?"));
  const std::size_t tail =
      std::min(first.size() - first.find_last_of("*?"), second.size() - second.find_last_of("*?")) - 1;
  return second.starts_with(first.substr(0, head)) && second.ends_with(first.substr(first.size() - tail));
}

// The rules of a version's policies, with its lists and defaults as rules too.
std::vector<Rule> allowances(const Version& version) {
  std::vector<Rule> rules{{.kind = CrossingKind::network, .hosts = version.profile.allowed_hosts}};
  if (const auto tools = version.profile.tools.find(Effect::allow); tools != version.profile.tools.end()) {
    for (const std::string& tool : tools->second) rules.push_back({.kind = CrossingKind::tool, .pattern = tool});
  }
  for (const Policy& policy : version.policies) {
    std::ranges::copy_if(policy.rules, std::back_inserter(rules),
                         [](const Rule& rule) { return rule.effect == Effect::allow; });
    for (const auto& [kind, effect] : policy.defaults) {
      if (effect == Effect::allow) rules.push_back({.kind = kind, .pattern = "*", .hosts = {HostPattern("*")}});
    }
  }
  return rules;
}

// `*.com` is as good as the whole network.
bool is_any_host(const HostPattern& host) { return host.is_wildcard() && std::ranges::count(host.text(), '.') < 2; }

}  // namespace

Strings owner_grants(const Version& version, const Strings& sensitive_tools) {
  const Profile& profile = version.profile;
  Strings grants;
  if (profile.sandbox_mode != SandboxMode::read_only)
    grants.push_back(cat("a writable sandbox (", name_of(profile.sandbox_mode), ")"));
  if (!profile.writable.empty()) grants.emplace_back("writable mounts");
  if (profile.network == NetworkMode::open) grants.emplace_back("an open network");
  for (const auto& route : profile.routes) add_unique(grants, cat("the secret ", route.second.secret));
  for (const auto& entry : profile.credentials) grants.push_back(cat("the credential ", entry.first));
  if (profile.ssh_agent) grants.emplace_back("ssh keys and signing");
  for (const std::string& name : profile.inherited_variables)
    grants.push_back(cat("the variable ", name, ", which may be a secret"));
  if (!profile.shown.empty() || !profile.variable_files.empty())
    grants.emplace_back(".env files, which may hold secrets");
  for (const Rule& rule : allowances(version)) {
    if (rule.kind == CrossingKind::file_write)
      add_unique(grants, std::string("a writable sandbox (policy allows writes)"));
    if (rule.kind == CrossingKind::network && std::ranges::any_of(rule.hosts, is_any_host)) {
      add_unique(grants, std::string("an open network (nearly any host is allowed)"));
    }
    if (uses_login(rule.kind))
      add_unique(grants, cat("a login's use without asking (policy allows a ", key_of(rule.kind), ')'));
    for (const std::string& tool : sensitive_tools) {
      if (rule.kind == CrossingKind::tool && may_overlap(lower(rule.pattern), lower(tool)))
        add_unique(grants, cat("the sensitive tool ", tool));
    }
  }
  return grants;
}

}  // namespace keepup
