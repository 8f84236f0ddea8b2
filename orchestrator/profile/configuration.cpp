#include "profile/configuration.h"

#include "base/digest.h"
#include "base/files.h"
#include "base/path.h"
#include "profile/catalog.h"
#include "profile/keys.h"
#include "profile/widening.h"

namespace keepup {
namespace {

constexpr const char* default_profile = "workspace-write";
constexpr int default_spares = 4;
constexpr int most_spares = 16;

int parse_spares(const std::string& text) {
  const auto count = parse_integer(text);
  if (!count || *count < 0 || *count > most_spares) {
    throw Error(cat("'", text, "' is not a number of spares"), cat("use 0 to ", most_spares));
  }
  return static_cast<int>(*count);
}

// Naming a host or a port on the command line asks for the network that it needs.
void apply_network_flags(Profile& profile) {
  for (const Setting& setting : std::vector(profile.settings)) {
    const bool needs_network =
        contains(std::array{"network.allowed_domains", "network.host_ports", "network.publish"}, setting.key);
    if (!needs_network || setting.layer != Layer::flag || profile.network != NetworkMode::none) continue;
    if (profile.setting("network.mode").layer == Layer::flag) {
      throw Error(cat(setting.place, ' ', setting.value, " cannot be used with --network none"), "drop one of the two");
    }
    apply_flag(profile, {setting.place, "network.mode", "gated"}, {}, "/");
  }
}

void check_consistency(const Profile& profile) {
  for (const auto& [name, route] : profile.routes) {
    const auto first = std::ranges::find_if(
        profile.settings,
        [prefix = cat("routes.", name, '.')](const Setting& setting) { return setting.key.starts_with(prefix); });
    const std::string subject = cat(first->place, ": the route '", name, "' ");
    if (route.upstream.empty() || route.secret.empty() || route.base_url_env.empty()) {
      throw Error(cat(subject, "is incomplete"), "give it 'upstream', 'secret' and 'base_url_env'");
    }
    if (route.budget.max_budget_usd > 0 && route.input_price + route.output_price <= 0) {
      throw Error(cat(subject, "has max_budget_usd but no prices"),
                  "add 'prices: {input: N, output: N}', in dollars a million tokens");
    }
  }
  const auto hides = [&](const std::string& pattern) { return path_match(pattern, profile.instructions_file); };
  if (!profile.instructions_file.empty() && std::ranges::any_of(profile.hidden, hides)) {
    throw Error(cat(profile.setting("instructions").place, ": ", profile.instructions_file, " is hidden"),
                "name another file");
  }
  if (profile.backend == BackendKind::process) {
    for (const char* key : {"image", "dockerfile", "runtime"}) {
      const Setting& setting = profile.setting(key);
      if (!setting.value.empty() && setting.value != host_image)
        throw Error(cat(setting.place, ": ", key, ' ', setting.value, " needs an engine"),
                    "the process back end uses the host's toolchain; drop it, or use --backend docker");
    }
  }
  if (profile.network == NetworkMode::open && (!profile.denied_hosts.empty() || profile.limits.egress > 0)) {
    const Setting& setting = profile.setting(profile.denied_hosts.empty() ? "limits.egress" : "network.denied_domains");
    throw Error(cat(setting.place, ": ", setting.key, " cannot be enforced on an open network"),
                "use network mode gated");
  }
}

class Loader {
 public:
  Loader(const wire::Invocation& invocation, const std::string& folder)
      : invocation_(invocation), config_{.site = locate_site(folder, to_environment(invocation.environment))} {}

  Configuration load(Examples examples) {
    const std::string start = invocation_.start_folder.empty() ? "" : real_path(invocation_.start_folder).value_or("");
    if (!start.empty() && is_within(start, config_.site.workspace)) config_.site.folder = start;
    read_configs();
    read_profile();
    read_policies(examples);
    note_restricted_paths();
    Profile plain{.fence = Fence::workspace_write, .network = NetworkMode::gated, .image = host_image};
    config_.escalations = added_reach(plain, config_.profile);
    return std::move(config_);
  }

 private:
  void read_configs() {
    const Environment& environment = config_.site.environment;
    config_.spares = contains(std::array{"", "0", "false"}, lower(variable(environment, "CI"))) ? default_spares : 0;
    for (const Layer layer : {Layer::system, Layer::user, Layer::project}) {
      const auto source = read_layer_file("config", layer, config_.site);
      if (!source) continue;
      const yaml::Node& root = *source->root;
      Strings keys{"profile"};
      if (layer != Layer::project) keys.emplace_back("spares");
      if (layer == Layer::system) keys.emplace_back("ceiling");
      root.allow_only(keys);
      if (!root["ceiling"].is_empty()) config_.ceiling = Ceiling(*source, config_.site);
      if (!root["spares"].is_empty()) config_.spares = root["spares"].parse(parse_spares);
      if (!root["profile"].is_empty()) choosers_.push_back(*source);
    }
  }

  // The files of the default profile, and last the config file that chose it.
  std::vector<Source> default_chain(Layer highest) const {
    for (auto chooser = choosers_.rbegin(); chooser != choosers_.rend(); ++chooser) {
      if (chooser->layer > highest) continue;
      std::vector<Source> chain = (*chooser->root)["profile"].parse([&](const std::string& name) {
        return profile_chain(name, parent_of(chooser->path), highest, config_.site);
      });
      chain.push_back({chooser->path, chooser->layer, chooser->digest, nullptr});
      return chain;
    }
    return profile_chain(default_profile, "/", highest, config_.site);
  }

  Profile build(const std::vector<Source>& chain) const {
    Profile profile;
    for (const Source& source : chain) {
      if (!source.root) continue;
      profile.description.clear();
      apply_file(profile, source, *source.root, config_.site);
      profile.name = base_name(source.path);
      if (source.layer == Layer::built_in && profile.name != "defaults.yaml")
        profile.base = profile.name.substr(0, profile.name.rfind('.'));
    }
    profile.name = profile.name.substr(0, profile.name.rfind('.'));
    for (const wire::Override& flag : invocation_.overrides)
      apply_flag(profile, flag, config_.site, invocation_.folder);
    apply_network_flags(profile);
    config_.ceiling.lower_defaults(profile);
    for (auto& route : profile.routes) route.second.budget.lower_to(profile.budget);
    return profile;
  }

  void read_profile() {
    const std::string& named = invocation_.profile;
    std::vector<Source> chain = named.empty() ? default_chain(Layer::project)
                                              : profile_chain(named, invocation_.folder, Layer::project, config_.site);
    const Profile& profile = config_.profile = build(chain);
    check_consistency(profile);
    config_.own_approval = profile.approval;
    trust_dockerfile();

    std::erase_if(chain, [](const Source& source) { return source.layer != Layer::project; });
    if (chain.empty()) return;
    // The measure of a project's profile is what the same command line would get without the project's files.
    const bool shadows = !named.empty() && has_profile(named, Layer::user, config_.site);
    const Profile own =
        build(shadows ? profile_chain(named, "/", Layer::user, config_.site) : default_chain(Layer::user));
    std::erase_if(config_.own_approval.asked, [&](Kind kind) { return !own.approval.asks(kind); });
    Strings wider = widenings(own, profile);
    // Whether the profile may widen is asked under the user's dial: a project's `never` is about its own run.
    if (own.approval.asks(Kind::escalation) && profile.setting("approval").layer != Layer::flag) {
      config_.own_approval.asked.insert(Kind::escalation);
    }
    // A policy file in the workspace is weighed by its content instead.
    std::erase_if(wider, [&](const std::string& target) {
      return target.starts_with("policy:") && config_.site.in_workspace(target.substr(target.find(':') + 1));
    });
    for (const Source& source : chain) ask_trust(source.path, source.digest, wider);
  }

  // A build runs outside the fence, so a Dockerfile that sandboxed code could edit is a request like any other.
  void trust_dockerfile() {
    const std::string& path = config_.profile.dockerfile;
    if (path.empty()) return;
    const auto bytes = read_file(path);
    if (!bytes)
      throw Error(cat(config_.profile.setting("dockerfile").place, ": ", path, " does not exist"), "check the path");
    if (config_.site.in_workspace(path)) ask_trust(path, sha256_hex(*bytes), {cat("build:", path)});
  }

  void read_policies(Examples examples) {
    const Site& site = config_.site;
    std::vector<Source> sources{built_in_source("policy/default.yaml")};
    for (const Layer layer : {Layer::system, Layer::user, Layer::project}) {
      if (auto source = read_layer_file("policy", layer, site)) sources.push_back(*source);
    }
    for (const std::string& path : config_.profile.policy_files) {
      const auto source = read_source(path, Layer::user, site);
      if (!source)
        throw Error(cat(config_.profile.setting("policy", path).place, ": ", path, " does not exist"),
                    "check the path");
      if (std::ranges::find(sources, path, &Source::path) == sources.end()) sources.push_back(*source);
    }
    std::ranges::copy(config_.profile.inline_policies, std::back_inserter(sources));
    for (const Source& source : sources) {
      const PolicyFile& file = config_.policy_files.emplace_back(read_policy(source, site));
      if (examples == Examples::must_pass) file.require_examples();
    }
    for (const PolicyFile& file : config_.policy_files) {
      if (file.source.layer == Layer::project)
        ask_trust(file.source.path, file.source.digest, loosened_by(file.policy));
    }
  }

  void note_restricted_paths() {
    for (const PolicyFile& file : config_.policy_files) {
      for (const Rule& rule : file.policy.rules) {
        if (rule.kind != Kind::file_write || rule.decision == Decision::allow) continue;
        const std::string path =
            rule.pattern.ends_with("/**") || rule.pattern.ends_with("/*") ? parent_of(rule.pattern) : rule.pattern;
        if (path.find_first_of("*?") == std::string::npos) add_unique(config_.profile.restricted, path);
      }
    }
  }

  Strings loosened_by(const Policy& policy) const {
    Strings targets;
    const auto own_defaults = config_.policy(false).defaults;
    for (const auto& [kind, decision] : policy.defaults) {
      if (decision < own_defaults.at(kind)) targets.push_back(cat("default:", key_of(kind), ':', name_of(decision)));
    }
    for (const Rule& rule : policy.rules) {
      // An `ask` rule turns a default of deny into a question, which someone may answer with yes.
      if (rule.decision == Decision::allow || rule.decision < own_defaults.at(rule.kind)) {
        targets.push_back(cat(name_of(rule.decision), ':', key_of(rule.kind), ':', rule.pattern));
      }
    }
    for (const auto& script : policy.scripts) targets.push_back(cat("script:", script.first));
    return targets;
  }

  void ask_trust(const std::string& path, const std::string& digest, const Strings& targets) {
    if (!targets.empty()) config_.trust.files[path] = digest;
    for (const std::string& target : targets) add_unique(config_.trust.widenings, target);
  }

  const wire::Invocation& invocation_;
  Configuration config_;
  std::vector<Source> choosers_;
};

Rule tool_rule(const Profile& profile, const Setting& setting) {
  return {.id = setting.key,
          .kind = Kind::tool,
          .decision = parse_name<Decision>(setting.path.back(), "decision"),
          .reason = cat(setting.value, " is under ", setting.key, " in the profile ", profile.name),
          .file = setting.place,
          .pattern = setting.value};
}

Rule host_rule(const Profile& profile, const Setting& setting) {
  const bool allowed = setting.key == "network.allowed_domains";
  return {.id = setting.layer == Layer::flag ? cat(setting.place, ' ', setting.value) : setting.key,
          .kind = Kind::network,
          .decision = allowed ? Decision::allow : Decision::deny,
          .reason = cat(setting.value, allowed ? " is allowed" : " is denied", " in the profile ", profile.name),
          .file = setting.place,
          .pattern = setting.value,
          .hosts = parse_hosts(setting.value)};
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
  Crossing crossing = escalation_crossing(cat("trust:", join(names, ","), ':', digest()));
  crossing.args = widenings;
  return crossing;
}

Policy Configuration::policy(bool trusted) const {
  Policy merged;
  std::map<Kind, Decision> floor;
  for (const bool from_project : {false, true}) {
    for (const PolicyFile& file : policy_files) {
      if ((file.source.layer == Layer::project) != from_project) continue;
      const bool obeyed = trusted || !from_project;
      for (const auto& [kind, decision] : file.policy.defaults) {
        if (file.source.layer == Layer::system) floor[kind] = decision;
        merged.defaults[kind] = std::max(decision, obeyed ? floor[kind] : merged.defaults[kind]);
      }
      std::ranges::copy_if(file.policy.rules, std::back_inserter(merged.rules), [&](const Rule& rule) {
        return obeyed || (rule.decision != Decision::allow && rule.decision >= merged.defaults[rule.kind]);
      });
      // A lower layer's script keeps its body, or a rule on its name could be emptied.
      if (obeyed) merged.scripts.insert(file.policy.scripts.begin(), file.policy.scripts.end());
    }
  }
  for (const Setting& setting : profile.settings) {
    const bool obeyed = trusted || trust.empty() || setting.layer == Layer::flag;
    if (setting.key == "network.denied_domains" || (setting.key == "network.allowed_domains" && obeyed)) {
      merged.rules.push_back(host_rule(profile, setting));
    }
    if (!setting.key.starts_with("tools.")) continue;
    const Rule rule = tool_rule(profile, setting);
    // An `ask` would turn a default of deny into a question.
    if (rule.decision == Decision::allow ? obeyed : rule.decision >= merged.defaults[Kind::tool])
      merged.rules.push_back(rule);
  }
  return merged;
}

std::string Configuration::system_denial(Kind kind) const {
  for (const PolicyFile& file : policy_files) {
    if (file.source.layer != Layer::system) continue;
    for (const Rule& rule : file.policy.rules) {
      if (rule.kind == kind && rule.decision == Decision::deny) return rule.place();
    }
    if (contains(file.policy.defaults, std::pair<const Kind, Decision>(kind, Decision::deny))) return file.source.path;
  }
  return {};
}

Configuration load_configuration(const wire::Invocation& invocation, Examples examples) {
  std::string folder = invocation.folder;
  for (const wire::Override& flag : invocation.overrides) {
    if (flag.key != "cwd") continue;
    folder = expand_path(flag.value, invocation.folder, variable(to_environment(invocation.environment), "HOME"));
    if (!is_folder(folder))
      throw Error(cat(flag.flag, ": the folder ", folder, " does not exist"), "name a folder to start in");
  }
  Configuration config = Loader(invocation, folder).load(examples);

  // A `cwd` in the user's own profile that leads outside every mount chooses the workspace, as --cd does.
  const Profile& profile = config.profile;
  const auto holds_cwd = [&](const std::string& mount) { return is_within(profile.cwd, mount); };
  const Layer layer = profile.setting("cwd").layer;
  if ((layer == Layer::user || layer == Layer::system) && is_folder(profile.cwd) && !holds_cwd(config.site.workspace) &&
      config.trust.empty() && !invocation.profile.empty() && std::ranges::none_of(profile.writable, holds_cwd) &&
      std::ranges::none_of(profile.readable, holds_cwd)) {
    return Loader(invocation, profile.cwd).load(examples);
  }
  return config;
}

}  // namespace keepup
