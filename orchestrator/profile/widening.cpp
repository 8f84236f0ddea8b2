#include "profile/widening.h"

#include "rules/command.h"

namespace keepup {
namespace {

std::string spelled(const std::string& text) { return text; }
std::string spelled(std::uint16_t port) { return cat(port); }
std::string spelled(const HostPattern& host) { return host.text(); }
std::string spelled(Kind kind) { return key_of(kind); }
std::string spelled(const std::pair<const std::string, std::string>& host) { return cat(host.first, ':', host.second); }
std::string spelled(const std::pair<const std::string, Route>& route) {
  return cat(route.second.secret, ':', route.second.upstream);
}

Strings inline_files(const Profile& profile) {
  Strings paths;
  for (const Source& source : profile.inline_policies) add_unique(paths, source.path);
  return paths;
}

Strings tools_of(const Profile& profile, Decision decision) {
  return profile.tools.contains(decision) ? profile.tools.at(decision) : Strings{};
}

// Adds a target for each item of `more` that `fewer` lacks.
template <class Items>
void add_extra(Strings& targets, std::string_view prefix, const Items& fewer, const Items& more) {
  std::multimap<std::string, const typename Items::value_type*> known;
  for (const auto& item : fewer) known.emplace(spelled(item), &item);
  for (const auto& item : more) {
    const auto [first, last] = known.equal_range(spelled(item));
    if (std::none_of(first, last, [&](const auto& entry) { return *entry.second == item; }))
      targets.push_back(cat(prefix, spelled(item)));
  }
}

}  // namespace

Strings added_reach(const Profile& base, const Profile& profile) {
  Strings targets;
  if (profile.fence > base.fence) targets.push_back(cat("sandbox:", name_of(profile.fence)));
  if (profile.network > base.network) targets.push_back(cat("network:", name_of(profile.network)));
  add_extra(targets, "mount:rw:", base.writable, profile.writable);
  add_extra(targets, "mount:ro:", base.readable, profile.readable);
  add_extra(targets, "host:", base.allowed_hosts, profile.allowed_hosts);
  add_extra(targets, "add-host:", base.host_addresses, profile.host_addresses);
  add_extra(targets, "host-port:", base.host_ports, profile.host_ports);
  add_extra(targets, "publish:", base.published_ports, profile.published_ports);
  add_extra(targets, "env:", base.inherited_variables, profile.inherited_variables);
  add_extra(targets, "route:", base.routes, profile.routes);
  if (profile.dockerfile.empty() && profile.image != base.image) targets.push_back(cat("image:", profile.image));
  if (!profile.dockerfile.empty() && profile.dockerfile != base.dockerfile)
    targets.push_back(cat("build:", profile.dockerfile));
  return targets;
}

Strings widenings(const Profile& base, const Profile& profile) {
  Strings targets = added_reach(base, profile);
  add_extra(targets, "approval:", base.approval.asked, profile.approval.asked);
  add_extra(targets, "unhide:", profile.hidden, base.hidden);
  add_extra(targets, "drop-policy:", profile.policy_files, base.policy_files);
  add_extra(targets, "drop-policy:", inline_files(profile), inline_files(base));
  add_extra(targets, "tool:", tools_of(base, Decision::allow), tools_of(profile, Decision::allow));
  for (const Decision restraint : {Decision::ask, Decision::deny})
    add_extra(targets, "unrestrict-tool:", tools_of(profile, restraint), tools_of(base, restraint));
  if (profile.backend != base.backend) targets.push_back(cat("backend:", name_of(profile.backend)));
  if (profile.runtime != base.runtime)
    targets.push_back(cat("runtime:", profile.runtime.empty() ? "default" : profile.runtime));
  add_extra(targets, "policy:", base.policy_files, profile.policy_files);
  if (profile.network != NetworkMode::none) add_extra(targets, "undeny-host:", profile.denied_hosts, base.denied_hosts);
  for (const std::string& key : exceeded_limits(base.limits, profile.limits)) targets.push_back(cat("limit:", key));
  for (const auto& entry : profile.variables) {
    if (redirects_programs(entry.first) &&
        (!base.variables.contains(entry.first) || base.variables.at(entry.first) != entry.second))
      targets.push_back(cat("set:", entry.first));
  }
  if (profile.caches && !base.caches) targets.emplace_back("caches");
  if (profile.watch_writes && !base.watch_writes && profile.fence != Fence::read_only)
    targets.emplace_back("watch-writes");
  return targets;
}

Strings exceeded_limits(const Limits& tight, const Limits& loose) {
  Strings keys;
  const auto amounts = loose.amounts();
  for (const auto& [key, most] : tight.amounts()) {
    if (most > 0 && (amounts.at(key) <= 0 || amounts.at(key) > most)) keys.push_back(key);
  }
  return keys;
}

}  // namespace keepup
