#include "profile/widening.h"

#include "base/path.h"
#include "profile/commands.h"
#include "profile/credentials.h"
#include "rules/command.h"

namespace keepup {
namespace {

using Kind = Escalation::Kind;

std::string spelled(const std::string& text) { return text; }
std::string spelled(const PortPair& ports) { return ports.text(); }
std::string spelled(const HostPattern& host) { return host.text(); }

std::string spelled(const std::pair<const std::string, std::string>& host) { return cat(host.first, ':', host.second); }
std::string spelled(const std::pair<const std::string, Route>& route) {
  return cat(route.second.secret, ':', route.second.upstream);
}

Strings inline_files(const Profile& profile) {
  Strings paths;
  for (const Source& source : profile.inline_policies) add_unique(paths, source.path);
  return paths;
}

Strings tools_of(const Profile& profile, Effect effect) {
  return profile.tools.contains(effect) ? profile.tools.at(effect) : Strings{};
}

// Each as "KEY=VALUE".
Strings kubernetes_settings(const Profile& profile) {
  constexpr std::string_view prefix = "kubernetes.";
  Strings found;
  for (const Setting& setting : profile.settings) {
    if (setting.key.starts_with(prefix))
      add_unique(found, cat(setting.key.substr(prefix.size()), '=', profile.setting(setting.key).value));
  }
  return found;
}

// Adds an escalation for each item of `more` that `fewer` lacks.
template <class Items>
void add_extra(Escalations& found, Kind kind, const Items& fewer, const Items& more) {
  std::multimap<std::string, const typename Items::value_type*> known;
  for (const auto& item : fewer) known.emplace(spelled(item), &item);
  for (const auto& item : more) {
    const auto [first, last] = known.equal_range(spelled(item));
    if (std::none_of(first, last, [&](const auto& entry) { return *entry.second == item; }))
      found.push_back({kind, spelled(item)});
  }
}

}  // namespace

Escalations added_reach(const Profile& base, const Profile& profile) {
  Escalations found;
  if (profile.sandbox_mode > base.sandbox_mode) found.push_back({Kind::sandbox, name_of(profile.sandbox_mode)});
  if (profile.network > base.network) found.push_back({Kind::network, name_of(profile.network)});
  add_extra(found, Kind::mount_writable, base.writable, profile.writable);
  add_extra(found, Kind::mount_readable, base.readable, profile.readable);
  add_extra(found, Kind::host, base.allowed_hosts, profile.allowed_hosts);
  add_extra(found, Kind::add_host, base.host_addresses, profile.host_addresses);
  add_extra(found, Kind::host_port, base.host_ports, profile.host_ports);
  add_extra(found, Kind::publish, base.published_ports, profile.published_ports);
  add_extra(found, Kind::env, base.inherited_variables, profile.inherited_variables);
  add_extra(found, Kind::env_file, base.variable_files, profile.variable_files);
  add_extra(found, Kind::show, base.shown, profile.shown);
  add_extra(found, Kind::route, base.routes, profile.routes);
  for (const auto& [name, credential] : profile.credentials) {
    if (!base.credentials.contains(name) || base.credentials.at(name) != credential)
      found.push_back({Kind::credential, credential_subject(profile, name)});
  }
  if (profile.ssh_agent && !base.ssh_agent) found.push_back({Kind::ssh_agent});
  if (profile.dockerfile.empty() && profile.image != base.image) found.push_back({Kind::image, profile.image});
  if (!profile.dockerfile.empty() && profile.dockerfile != base.dockerfile)
    found.push_back({Kind::build, profile.dockerfile});
  if (!profile.build.context.empty() && profile.build != base.build)
    found.push_back({Kind::build, profile.build.context});
  for (const auto& [name, service] : profile.services) {
    if (base.services.contains(name) && base.services.at(name) == service) continue;
    found.push_back({Kind::service, name});
    if (!service.image.empty()) add_unique(found, {Kind::image, service.image});
  }
  return found;
}

Escalations setup_reach(const ProjectSetup& base, const ProjectSetup& setup) {
  Escalations found;
  for (const SetupStep& step : setup.steps) {
    if (!contains(base.steps, step)) found.push_back({Kind::setup, step_line(step)});
  }
  add_extra(found, Kind::host, base.allowed_hosts, setup.allowed_hosts);
  return found;
}

Escalations widenings(const Profile& base, const Profile& profile) {
  Escalations found = added_reach(base, profile);
  for (const std::string& key : profile.approval.beyond(base.approval)) found.push_back({Kind::approval, key});
  append_all(found, setup_reach(base.setup, profile.setup));
  add_extra(found, Kind::private_directory, base.private_directories, profile.private_directories);
  add_extra(found, Kind::compose, base.compose_files, profile.compose_files);
  if (!profile.devcontainer.empty() && profile.devcontainer != base.devcontainer)
    found.push_back({Kind::devcontainer, profile.devcontainer});
  add_extra(found, Kind::unhide, profile.hidden, base.hidden);
  add_extra(found, Kind::drop_policy, profile.policy_files, base.policy_files);
  add_extra(found, Kind::drop_policy, inline_files(profile), inline_files(base));
  add_extra(found, Kind::tool, tools_of(base, Effect::allow), tools_of(profile, Effect::allow));
  for (const Effect restraint : {Effect::ask, Effect::deny})
    add_extra(found, Kind::unrestrict_tool, tools_of(profile, restraint), tools_of(base, restraint));
  if (profile.backend != base.backend) found.push_back({Kind::backend, name_of(profile.backend)});
  if (profile.runtime != base.runtime)
    found.push_back({Kind::runtime, profile.runtime.empty() ? "default" : profile.runtime});
  add_extra(found, Kind::kubernetes, kubernetes_settings(base), kubernetes_settings(profile));
  // Without one of the user's own, the pod would go elsewhere too.
  for (const std::string& setting : kubernetes_settings(base)) {
    const std::string key = setting.substr(0, setting.find('='));
    if (profile.backend == BackendKind::kubernetes && profile.setting(cat("kubernetes.", key)).key.empty())
      found.push_back({Kind::kubernetes, cat(key, '=')});
  }
  add_extra(found, Kind::policy, base.policy_files, profile.policy_files);
  if (profile.network != NetworkMode::none)
    add_extra(found, Kind::undeny_host, profile.denied_hosts, base.denied_hosts);
  for (const std::string& key : exceeded_limits(base.limits, profile.limits)) found.push_back({Kind::limit, key});
  for (const auto& entry : profile.variables) {
    if (redirects_programs(entry.first) &&
        (!base.variables.contains(entry.first) || base.variables.at(entry.first) != entry.second))
      found.push_back({Kind::set_variable, entry.first});
  }
  if (profile.caches && !base.caches) found.push_back({Kind::caches});
  if (base.history && !profile.history && profile.setting("history").layer != Layer::built_in)
    found.push_back({Kind::no_history});
  if (base.stage && !profile.stage) found.push_back({Kind::no_stage});
  if (profile.watch_writes && !base.watch_writes && profile.sandbox_mode != SandboxMode::read_only)
    found.push_back({Kind::watch_writes});
  return found;
}

Strings exceeded_limits(const Limits& tight, const Limits& loose) {
  Strings keys;
  const auto amounts = loose.amounts();
  for (const auto& [key, most] : tight.amounts()) {
    if (most > 0 && (amounts.at(key) <= 0 || amounts.at(key) > most)) keys.push_back(key);
  }
  return keys;
}

bool concerns_machine(const Escalation& widening, const std::string& workspace) {
  const bool is_about_logins = widening.about && uses_login(*widening.about);
  switch (widening.kind) {
    case Kind::mount_writable:
    case Kind::mount_readable:
      return !is_within(widening.subject, workspace);
    case Kind::allow_rule:
      return widening.about == CrossingKind::escalation || is_about_logins ||
             (widening.about == CrossingKind::file_write && !is_within(widening.subject, workspace));
    case Kind::policy_default:
      return (widening.about == CrossingKind::file_write || is_about_logins) &&
             widening.subject == name_of(Effect::allow);
    case Kind::env:
    case Kind::env_file:
    case Kind::show:
    case Kind::route:
    case Kind::credential:
    case Kind::ssh_agent:
    case Kind::host_port:
    case Kind::publish:
    case Kind::add_host:
    case Kind::build:
    case Kind::kubernetes:
    case Kind::unhide:
    case Kind::drop_policy:
    case Kind::no_history:
    case Kind::no_stage:
      return true;
    default:
      return widening.is_full_access();
  }
}

}  // namespace keepup
