#include "plan/variables.h"

#include "base/path.h"
#include "digest/state_names.h"
#include "plan/logins.h"
#include "profile/recipe.h"

namespace keepup {
namespace {

constexpr std::array shell_basics{"TERM",
                                  "COLORTERM",
                                  "NO_COLOR",
                                  "LANG",
                                  "LANGUAGE",
                                  "LC_*",
                                  "TZ",
                                  "GIT_AUTHOR_NAME",
                                  "GIT_AUTHOR_EMAIL",
                                  "GIT_COMMITTER_NAME",
                                  "GIT_COMMITTER_EMAIL"};

template <class Patterns>
void copy_matching(Environment& into, const Environment& from, const Patterns& patterns) {
  for (const auto& entry : from) {
    if (std::ranges::any_of(patterns, [&](std::string_view pattern) { return glob_match(pattern, entry.first); })) {
      into[entry.first] = entry.second;
    }
  }
}

bool is_visible(const SandboxPlan& plan, const std::string& path) {
  // A folder such as ~/.local/share/pnpm is not mounted itself, but its entries are.
  const auto is_inside = [&](const Mount& mount) { return mount.guest_path.parent() == same_path_inside(path); };
  return plan.fence.mount_of(path) != nullptr || plan.host.toolchain.shows(path) ||
         std::ranges::any_of(plan.fence.mounts(), is_inside);
}

void add_host_tools(Environment& variables, const SandboxPlan& plan, const Environment& caller) {
  Strings path;
  for (const std::string& entry : split(cat(variable(caller, "PATH"), ":/usr/local/bin:/usr/bin:/bin"), ':')) {
    if (!entry.starts_with('/') || is_visible(plan, absolute_path(entry, "/"))) add_unique(path, entry);
  }
  variables["PATH"] = join(path, ":");
  for (const char* name : {"SHELL", "VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (variable(caller, name).starts_with('/') && is_visible(plan, caller.at(name))) variables[name] = caller.at(name);
  }
}

// Passes an agent's folders, and the profile's model, instructions and tools, as variables for the agent's own command
// line to use.
void add_agent(Environment& variables, const SandboxPlan& plan) {
  const Profile& profile = plan.profile;
  for (const RecipeFolder& folder : profile.agent ? profile.agent->folders : std::vector<RecipeFolder>{}) {
    const auto mount = std::ranges::find(
        plan.fence.mounts(), HostPath(kept_agent_folder(plan.host.agent_folder, folder.path)), &Mount::host_path);
    if (!folder.variable.empty()) variables[folder.variable] = mount->guest_path.str();
  }
  if (!profile.model.empty()) variables["KEEPUP_MODEL"] = profile.model;
  if (!profile.instructions.empty())
    variables["KEEPUP_INSTRUCTIONS"] =
        plan.fence.is_boundary() ? plan.home.child(instructions_name).str() : profile.instructions_file;
  for (const auto& [effect, tools] : profile.tools) {
    if (effect != Effect::ask)
      variables[effect == Effect::allow ? "KEEPUP_ALLOWED_TOOLS" : "KEEPUP_DENIED_TOOLS"] = join(tools, ",");
  }
}

void add_routes(Environment& variables, const SandboxPlan& plan, const Environment& caller) {
  for (const auto& [port, name] : plan.route_ports) {
    const Route& route = plan.profile.routes.at(name);
    const std::string& place = plan.profile.setting(cat("routes.", name, ".secret")).place;
    const std::string secret(trim(variable(caller, route.secret)));
    if (secret.empty())
      throw Error(cat(place, ": the secret ", route.secret, " is not set"),
                  cat("export ", route.secret, " before the run"));
    if (printable(secret) != secret)
      throw Error(cat(place, ": the secret ", route.secret, " holds a control character"), "set it to one line");
    variables.erase(route.secret);
    variables[route.key_env.empty() ? route.secret : route.key_env] = stand_in_key;
    variables[route.base_url_env] = cat("http://127.0.0.1:", port);
    for (const auto& [other, value] : variables) {
      if (trim(value) == secret && other != route.base_url_env) {
        throw Error(cat(place, ": the variable ", other, " would carry the secret ", route.secret, " inside"),
                    cat("do not pass ", other));
      }
    }
  }
}

}  // namespace

Environment passed_variables(const Profile& profile, const Environment& caller) {
  Environment passed = profile.variables;
  Environment inherited;
  copy_matching(inherited, caller, profile.inherited_variables);
  passed.merge(inherited);
  passed.insert(profile.file_variables.begin(), profile.file_variables.end());
  return passed;
}

Environment plan_variables(const SandboxPlan& plan, const Caller& caller) {
  if (const auto& error = plan.profile.variable_files_error) throw Error(*error);
  // Without optional locks, `git status` does not try to refresh the index.
  Environment variables{{"HOME", plan.home.str()},
                        {"KEEPUP_SANDBOX", plan.profile.name},
                        {"GIT_OPTIONAL_LOCKS", "0"},
                        {"KEEPUP_DENIALS", child_of(wire::guest_folder, wire::denials_name)}};
  // In a copy no file is as the index has it, and each `git status` would read them all again.
  if (plan.is_remote() && plan.stages_changes()) variables.erase("GIT_OPTIONAL_LOCKS");
  copy_matching(variables, caller.environment, shell_basics);
  variables.insert(plan.host.toolchain.variables.begin(), plan.host.toolchain.variables.end());
  // Tools record paths as HOME spells them.
  if (plan.uses_host_image() && plan.home.str() != sandbox_home) variables["HOME"] = caller.folders.home;
  if (!plan.cache.empty() && base_name(plan.cache.str()) != ".cache") variables["XDG_CACHE_HOME"] = plan.cache.str();
  if (plan.uses_host_image()) add_host_tools(variables, plan, caller.environment);
  if (plan.go_proxy_port != 0) variables["GOPROXY"] = cat("http://127.0.0.1:", plan.go_proxy_port, ",direct");
  for (auto& [name, value] : passed_variables(plan.profile, caller.environment)) variables[name] = std::move(value);
  add_agent(variables, plan);
  add_login_variables(variables, plan);
  add_routes(variables, plan, caller.environment);
  return variables;
}

}  // namespace keepup
