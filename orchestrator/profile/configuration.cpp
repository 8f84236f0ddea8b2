#include "profile/configuration.h"

#include "base/path.h"
#include "digest/digest.h"
#include "profile/keys.h"

namespace keepup {
namespace {

Rule tool_rule(const Profile& profile, const Setting& setting) {
  return {.id = setting.key,
          .kind = CrossingKind::tool,
          .effect = parse_name<Effect>(setting.path.back(), "decision"),
          .reason = cat(setting.value, " is under ", setting.key, " in the profile ", profile.name),
          .file = setting.place,
          .pattern = setting.value};
}

Rule host_rule(const Profile& profile, const Setting& setting) {
  const bool allowed = setting.key == "network.allowed_domains";
  return {.id = setting.layer == Layer::flag ? cat(setting.place, ' ', setting.value) : setting.key,
          .kind = CrossingKind::network,
          .effect = allowed ? Effect::allow : Effect::deny,
          .reason = cat(setting.value, allowed ? " is allowed" : " is denied", " in the profile ", profile.name),
          .file = setting.place,
          .pattern = setting.value,
          .hosts = parse_hosts(setting.value)};
}

Policy merge(const std::vector<PolicyFile>& files, bool obeys_project) {
  Policy merged;
  std::map<CrossingKind, Effect> floor;
  for (const bool from_project : {false, true}) {
    for (const PolicyFile& file : files) {
      if ((file.source.layer == Layer::project) != from_project) continue;
      const bool obeyed = obeys_project || !from_project;
      for (const auto& [kind, effect] : file.policy.defaults) {
        if (file.source.layer == Layer::system) floor[kind] = effect;
        merged.defaults[kind] = std::max(effect, obeyed ? floor[kind] : merged.defaults[kind]);
      }
      std::ranges::copy_if(file.policy.rules, std::back_inserter(merged.rules), [&](const Rule& rule) {
        return obeyed || (rule.effect != Effect::allow && rule.effect >= merged.defaults[rule.kind]);
      });
      // A script keeps its first definition, or a project could redefine it to escape the user's rule about it.
      if (obeyed) merged.scripts.insert(file.policy.scripts.begin(), file.policy.scripts.end());
    }
  }
  return merged;
}

}  // namespace

std::string TrustRequest::digest() const {
  Strings digests;
  for (const auto& file : files) digests.push_back(file.second);
  return digests.size() == 1 ? digests.front() : sha256_hex(join(digests, "\n"));
}

bool TrustRequest::answered_by(const Strings& digests) const {
  return contains(digests, digest()) ||
         std::ranges::all_of(files, [&](const auto& file) { return contains(digests, file.second); });
}

Crossing TrustRequest::crossing(const std::string& workspace) const {
  Strings names;
  for (const auto& file : files) names.push_back(relative_to(file.first, workspace));
  Crossing crossing = escalation_crossing(Escalation{Escalation::Kind::trust, cat(join(names, ","), ':', digest())});
  crossing.args = texts_of(widenings);
  return crossing;
}

Policy Configuration::policy(bool trusted) const {
  Policy merged = merge(policy_files, trusted && !tests_draft);
  if (tests_draft) {
    // A draft may make exceptions to its own restrictions, but not to those of the person who tests it.
    std::vector<PolicyFile> own = policy_files;
    std::erase_if(own, [&](const PolicyFile& file) {
      return file.source.layer == Layer::project ||
             std::ranges::count(profile.inline_policies, file.source.root, &Source::root) > 0;
    });
    merged.bound = std::make_shared<const Policy>(merge(own, false));
  }
  for (const Setting& setting : profile.settings) {
    const bool obeyed = trusted || trust.empty() || setting.layer == Layer::flag;
    if (setting.key == "network.denied_domains" || (setting.key == "network.allowed_domains" && obeyed)) {
      merged.rules.push_back(host_rule(profile, setting));
    }
    if (!setting.key.starts_with("tools.")) continue;
    const Rule rule = tool_rule(profile, setting);
    // An `ask` would turn a default of deny into a question.
    if (rule.effect == Effect::allow ? obeyed : rule.effect >= merged.defaults[CrossingKind::tool])
      merged.rules.push_back(rule);
  }
  return merged;
}

std::string Configuration::system_denial(CrossingKind kind) const {
  for (const PolicyFile& file : policy_files) {
    if (file.source.layer != Layer::system) continue;
    for (const Rule& rule : file.policy.rules) {
      if (rule.kind == kind && rule.effect == Effect::deny) return rule.place();
    }
    if (contains(file.policy.defaults, std::pair<const CrossingKind, Effect>(kind, Effect::deny)))
      return file.source.path;
  }
  return {};
}

}  // namespace keepup
