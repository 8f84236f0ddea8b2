#include "profile/ceiling.h"

#include "profile/keys.h"
#include "profile/widening.h"

namespace keepup {

Ceiling::Ceiling(const Source& config, const Caller& caller) {
  yaml::Node node = (*config.root)["ceiling"];
  node.allow_only(
      {"sandbox", "network", "approval", "limits", "bypass", "history", "stage", "ssh_agent", "credentials"});
  if (node["network"].is_map()) node["network"].allow_only({"mode"});
  place_ = cat(config.path, ':', node.line);
  if (!node["bypass"].key.empty()) bypass_ = node["bypass"].parse(parse_boolean);
  if (!node["credentials"].key.empty()) credentials_ = node["credentials"].parse(parse_boolean);
  std::erase_if(node.children,
                [](const yaml::Node& entry) { return entry.key == "bypass" || entry.key == "credentials"; });
  apply_file(most_, config, node, caller);
}

void Ceiling::lower_defaults(Profile& profile) const {
  const auto impose = [&](const Setting& most) {
    if (profile.setting(most.key).layer != Layer::built_in) return;
    apply_flag(profile, {most.place, most.key, most.value}, {}, "/");
    profile.settings.back().layer = Layer::system;
  };
  for (const std::string& name : exceeded_limits(most_.limits, profile.limits))
    impose(most_.setting(cat("limits.", name)));
  if (most_.history) impose(most_.setting("history"));
  if (most_.stage) impose(most_.setting("stage"));
}

Escalations Ceiling::exceeded_by(const Profile& profile) const {
  Escalations targets;
  if (profile.sandbox_mode > most_.sandbox_mode)
    targets.push_back({Escalation::Kind::sandbox, name_of(profile.sandbox_mode)});
  if (profile.network > most_.network) targets.push_back({Escalation::Kind::network, name_of(profile.network)});
  if (most_.network == NetworkMode::none) {
    for (const HostPattern& host : profile.setup.allowed_hosts)
      targets.push_back({Escalation::Kind::host, host.text()});
  }
  if (most_.sandbox_mode == SandboxMode::read_only) {
    for (const std::string& path : profile.writable) targets.push_back({Escalation::Kind::mount_writable, path});
  }
  for (const std::string& key : profile.approval.beyond(most_.approval))
    targets.push_back({Escalation::Kind::approval, key});
  for (const std::string& key : exceeded_limits(most_.limits, profile.limits))
    targets.push_back({Escalation::Kind::limit, key});
  for (const auto& entry : profile.credentials) {
    if (!credentials_) targets.push_back({Escalation::Kind::credential, entry.first});
  }
  if (profile.ssh_agent && !most_.ssh_agent) targets.push_back({Escalation::Kind::ssh_agent});
  if (most_.history && !profile.history) targets.push_back({Escalation::Kind::no_history});
  if (most_.stage && !profile.stage) targets.push_back({Escalation::Kind::no_stage});
  return targets;
}

bool Ceiling::forbids_bypass() const { return !bypass_ || !credentials_ || !exceeded_by(Ceiling().most_).empty(); }

}  // namespace keepup
