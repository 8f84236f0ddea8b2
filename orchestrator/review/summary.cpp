#include "review/summary.h"

#include "base/path.h"
#include "profile/credentials.h"
#include "review/changes.h"
#include "team/owner_grants.h"

namespace keepup::review {
namespace {

Json warnings_of(const Version& version, const Caller& caller) {
  const Profile& profile = version.profile;
  Json::List all;
  const auto warn = [&](const char* kind, const std::string& text) {
    all.push_back(Json::object({{"kind", kind}, {"text", text}}));
  };
  if (profile.sandbox_mode == SandboxMode::full_access)
    warn("full-access", "full access: the command can do whatever its user can");
  if (profile.sandbox_mode == SandboxMode::workspace_write) warn("writable", "the workspace is writable");
  if (profile.network == NetworkMode::open) warn("open-network", "open network: no connection is gated or logged");
  for (const Setting& setting : profile.settings) {
    const std::string value = portable_value(setting, caller);
    if (setting.key == "additional_directories") warn("writable", cat("writable mount: ", value));
    if (setting.key == "env.inherit") warn("secret", cat("the variable ", value, " goes inside, and may be a secret"));
    if (setting.key == "env.files" || setting.key == "show")
      warn("secret", cat("what ", value, " holds goes inside, and may be secret"));
    if (contains(std::array{"network.allowed_domains", "tools.allow", "env.inherit"}, setting.key) &&
        contains(value, '*')) {
      warn("wildcard", cat("broad wildcard: ", setting.key, ' ', value));
    }
  }
  for (const auto& [name, route] : profile.routes) {
    warn("secret", cat("the secret ", route.secret, " is sent to ", route.upstream));
    if (route.budget == Budget{}) warn("no-budget", cat("the route ", name, " has no budget"));
  }
  for (const auto& entry : profile.credentials)
    warn("secret", cat("the credential ", credential_subject(profile, entry.first), " can be used"));
  if (profile.ssh_agent) warn("secret", "the user's ssh and signing keys can be used");
  for (const Policy& policy : version.policies) {
    for (const auto& [kind, effect] : policy.defaults) {
      if (effect == Effect::allow && kind != CrossingKind::command)
        warn("wildcard", cat("broad wildcard: the default for ", key_of(kind), " is allow"));
    }
    for (const Rule& rule : policy.rules) {
      const std::string pattern = relative_to(rule.pattern, caller.workspace);
      if (rule.effect != Effect::allow) continue;
      if (rule.kind == CrossingKind::file_write) warn("writable", cat("writable by a rule: ", pattern));
      if (contains(pattern, '*'))
        warn("wildcard", cat("broad wildcard: a rule allows ", key_of(rule.kind), ' ', pattern));
    }
  }
  if (profile.limits.timeout.count() == 0) warn("no-timeout", "no timeout: set limits.timeout");
  return all;
}

Json grants_of(const Version& version) {
  const Profile& profile = version.profile;
  const Json& written = version.content["profile"];
  Json grants = Json::object({{"sandbox", name_of(profile.sandbox_mode)},
                              {"approval", profile.approval.text()},
                              {"network", name_of(profile.network)}});
  for (const char* key : {"allowed_domains", "hosts", "host_ports", "publish"})
    grants.set(key, written["network"][key]);
  for (const char* key :
       {"additional_directories", "readable_directories", "show", "image", "dockerfile", "credentials", "ssh_agent"})
    grants.set(key, written[key]);
  Strings secrets;
  for (const auto& route : profile.routes) secrets.push_back(cat(route.second.secret, " to ", route.second.upstream));
  return sorted(grants.set("variable_files", written["env"]["files"])
                    .set("variables", written["env"]["inherit"])
                    .set("secrets", secrets.empty() ? Json() : Json(secrets)));
}

Json diff_of(const std::vector<ChangedLine>& changes) {
  Json::List lines;
  for (const auto& [key, from, to, direction] : changes)
    lines.push_back(Json::object({{"key", key},
                                  {"from", from ? Json(*from) : Json()},
                                  {"to", to ? Json(*to) : Json()},
                                  {"effect", name_of(direction)}}));
  return lines;
}

Json budget_of(const Profile& profile) {
  const auto limit = [](auto value) { return value > 0 ? Json(value) : Json(); };
  const auto caps = [&](const Budget& budget) {
    return Json::object({{"max_requests", limit(budget.max_requests)},
                         {"max_tokens", limit(budget.max_tokens)},
                         {"max_budget_usd", limit(budget.max_budget_usd)}});
  };
  Json routes;
  for (const auto& [name, route] : profile.routes) routes.set(name, caps(route.budget));
  const Duration timeout = profile.limits.timeout;
  return sorted(caps(profile.budget)
                    .set("routes", routes)
                    .set("timeout", timeout.count() > 0 ? Json(format_duration(timeout)) : Json()));
}

}  // namespace

Json summarize(const Draft& draft, const Version& version) {
  const auto active = draft.active();
  const Json& written = version.content["profile"];
  const std::string objection = draft.objection(version.id);
  const bool is_published = contains(draft.published_versions(), version.id);
  const std::string status = active && active->id == version.id ? "active"
                             : is_published                     ? "published"
                             : objection.empty()                ? "tested"
                                                                : objection;
  return Json::object({{"name", draft.name()},
                       {"version", version.id},
                       {"active", active ? Json(active->id) : Json()},
                       {"status", status},
                       {"description", written["description"]},
                       {"command", written["command"]},
                       {"model", written["model"]},
                       {"instructions", written["instructions"]["text"]},
                       {"tools", written["tools"]},
                       {"access", grants_of(version)},
                       {"budget", budget_of(version.profile)},
                       {"provenance", written["provenance"]},
                       {"diff", diff_of(changes_between(active, version, draft.caller()))},
                       {"warnings", warnings_of(version, draft.caller())},
                       {"needs_owner", owner_grants(version, draft.sensitive_tools())}});
}

Json::List history_of(const Draft& draft) {
  const auto activation = draft.store().last_activation();
  Json::List all;
  for (const Record& record : draft.store().records()) {
    const Verification verification = draft.store().check(record, draft.roster());
    Json entry =
        Json::object({{"number", record.number}, {"path", relative_to(record.path, draft.caller().workspace)}});
    for (const char* key : {"action", "time", "version", "replaces", "actor", "diff", "grants", "budget", "test"})
      entry.set(key, record.body[key]);
    const bool is_current = activation && activation->number == record.number && verification.version;
    all.push_back(entry.set("active", is_current)
                      .set("verified", verification.vouched)
                      .set("problem", Json::or_null(verification.problem)));
  }
  return all;
}

}  // namespace keepup::review
