#include "profile/agent_profile.h"

#include "profile/keys.h"
#include "profile/values.h"
#include "rules/tool_effects.h"
#include "yaml/node.h"

namespace keepup {
namespace {

// Where the caller's own variable sends the agent; empty if it is not set.
std::string callers_base_url(const Route& route, const Caller& caller) {
  const std::string url = variable(caller.environment, route.base_url_env);
  try {
    return url.empty() ? url : base_url(url);
  } catch (const Error& error) {
    // The text may hold a password.
    throw Error(cat(route.base_url_env, " is not a base URL"), error.hint());
  }
}

bool is_routed(const Profile& profile, const Route& wanted) {
  return std::ranges::any_of(profile.routes, [&](const auto& entry) {
    return entry.second.secret == wanted.secret || entry.second.base_url_env == wanted.base_url_env;
  });
}

// Of the keys for one API, the first that the caller has is used. A route of the profile's own comes before them all.
void route_keys(Profile& profile, const Recipe& recipe, const Caller& caller) {
  for (const RecipeKey& key : recipe.keys) {
    if (trim(variable(caller.environment, key.route.secret)).empty() || is_routed(profile, key.route)) continue;
    const std::string name = lower(key.route.secret);
    Route& route = profile.routes[name] = key.route;
    if (const std::string url = callers_base_url(route, caller); !url.empty()) route.upstream = url;
    profile.settings.push_back(
        {cat("routes.", name, ".secret"), route.secret, key.place, Layer::flag, false, {"routes", name, "secret"}});
  }
}

// With no key, as for a local model or a gateway in front of a subscription, the agent goes there by itself.
void open_base_urls(Profile& profile, const Recipe& recipe, const Caller& caller) {
  for (const RecipeKey& key : recipe.keys) {
    const std::string url = is_routed(profile, key.route) ? "" : callers_base_url(key.route, caller);
    if (url.empty()) continue;
    const Endpoint endpoint = endpoint_of_url(url);
    const bool is_local = is_loopback_name(endpoint.host);
    const std::string& name = key.route.base_url_env;
    apply_flags(profile,
                {{name, "env", name},
                 {name, is_local ? "network.host_ports" : "network.allowed_domains",
                  is_local ? cat(endpoint.port) : endpoint.text()}},
                caller, "/");
  }
}

}  // namespace

void apply_recipe(Profile& profile, std::shared_ptr<const Recipe> recipe, const Caller& caller) {
  const std::string place = cat("keepup agent ", recipe->name);
  Source source = recipe->source;
  source.layer = Layer::flag;
  apply_file(profile, source, (*source.root)["profile"], caller);
  apply_flag(profile, {place, "history", "true"}, caller, "/");
  if (profile.network == NetworkMode::none) apply_flag(profile, {place, "network.mode", "gated"}, caller, "/");
  for (const auto& entry : caller.environment) {
    if (matches_any(recipe->variables, entry.first) && !profile.variables.contains(entry.first))
      apply_flag(profile, {place, "env", entry.first}, caller, "/");
  }
  route_keys(profile, *recipe, caller);
  open_base_urls(profile, *recipe, caller);
  profile.hides_deep_dotenv = true;

  profile.agent = std::move(recipe);
}

Strings routed_keys(const Profile& profile) {
  Strings names;
  for (const auto& entry : profile.routes) {
    const auto is_for_it = [&](const RecipeKey& key) { return key.route.base_url_env == entry.second.base_url_env; };
    if (std::ranges::any_of(profile.agent->keys, is_for_it)) names.push_back(entry.second.secret);
  }
  return names;
}

}  // namespace keepup
