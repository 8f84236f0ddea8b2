#include "base/digest.h"
#include "base/files.h"
#include "base/path.h"
#include "profile/catalog.h"
#include "profile/configuration.h"
#include "profile/consistency.h"
#include "profile/invisible.h"
#include "profile/keys.h"
#include "profile/team/powers.h"
#include "profile/team/shelf.h"
#include "profile/widening.h"
#include "yaml/convert.h"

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

class Loader {
 public:
  Loader(const wire::Invocation& invocation, const std::string& folder)
      : invocation_(invocation), config_{.site = locate_site(folder, to_environment(invocation.environment))} {}

  Configuration load(Examples examples) {
    const std::string start = invocation_.start_folder.empty() ? "" : real_path(invocation_.start_folder).value_or("");
    if (!start.empty() && is_within(start, config_.site.workspace)) config_.site.folder = start;
    read_configs();
    const std::vector<Source> chain = read_profile();
    read_policies(examples);
    weigh_profile(chain);
    weigh_policies();
    note_restricted_paths();
    drop_repeats(config_.profile.own_files);
    drop_repeats(config_.trust.widenings);
    config_.warnings = invisible_characters(config_.profile, config_.policy_files);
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
      if (layer != Layer::project) keys.insert(keys.end(), {"spares", "backend"});
      if (layer == Layer::system) keys.emplace_back("ceiling");
      root.allow_only(keys);
      if (!root["ceiling"].is_empty()) config_.ceiling = Ceiling(*source, config_.site);
      if (!root["spares"].is_empty()) config_.spares = root["spares"].parse(parse_spares);
      if (!root["backend"].is_empty())
        backend_ = {.value = root["backend"].text(), .place = root["backend"].place, .layer = layer};
      if (!root["profile"].is_empty()) choosers_.push_back(*source);
    }
  }

  // A name that has an active version means that version, not the draft.
  std::vector<Source> chain_of(const std::string& reference, const std::string& folder, Layer highest) {
    const Site& site = config_.site;
    const Shelf shelf(site, reference);
    const bool may_be_published =
        highest == Layer::project && is_profile_name(reference) && !is_built_in_profile(reference);
    const auto activation = may_be_published ? shelf.last_activation() : std::nullopt;
    if (!activation) return profile_chain(reference, folder, highest, site);

    published_name_ = reference;
    Standing standing = shelf.check(*activation, read_roster(site));
    if (!standing.version) {
      config_.rejection = cat(standing.problem, "; see 'keepup draft history ", reference, "'");
      return profile_chain("locked-down", "/", Layer::built_in, site);
    }
    std::vector<Source> chain = standing.version->chain;
    if (standing.vouched) vouched_ = std::move(standing.version);
    return chain;
  }

  // The config file that names the default profile, if any does. One that names a project's profile cannot be the
  // measure of that project.
  const Source* chooser(Layer highest) const {
    const auto found = std::find_if(choosers_.rbegin(), choosers_.rend(), [&](const Source& config) {
      const std::string& name = (*config.root)["profile"].text();
      return config.layer <= highest &&
             (highest == Layer::project || !is_profile_name(name) || has_profile(name, highest, config_.site));
    });
    return found == choosers_.rend() ? nullptr : &*found;
  }

  std::vector<Source> default_chain(Layer highest) {
    const Source* config = chooser(highest);
    if (config == nullptr) return profile_chain(default_profile, "/", highest, config_.site);
    return (*config->root)["profile"].parse(
        [&](const std::string& name) { return chain_of(name, parent_of(config->path), highest); });
  }

  Profile build(const std::vector<Source>& chain) const {
    Profile profile = merge_chain(chain, config_.site);
    if (!backend_.value.empty() && profile.setting("backend").layer == Layer::built_in) {
      apply_flag(profile, {backend_.place, "backend", backend_.value}, config_.site, "/");
      profile.settings.back().layer = backend_.layer;
    }
    apply_flags(profile, invocation_.overrides, config_.site, invocation_.folder);
    apply_network_flags(profile);
    config_.ceiling.lower_defaults(profile);
    for (auto& route : profile.routes) route.second.budget.lower_to(profile.budget);
    return profile;
  }

  // Gives the workspace's files that had a say in it.
  std::vector<Source> read_profile() {
    const std::string& named = invocation_.profile;
    std::vector<Source> chain =
        named.empty() ? default_chain(Layer::project) : chain_of(named, invocation_.folder, Layer::project);
    Profile& profile = config_.profile = build(chain);
    if (!published_name_.empty()) profile.name = published_name_;
    for (const Source& source : chain) note_own_file(source);
    profile.version = vouched_ ? vouched_->id : invocation_.draft_version;
    check_consistency(profile);
    config_.own_approval = profile.approval;
    config_.tests_draft = !invocation_.draft_version.empty();
    // A build runs outside the fence, so a Dockerfile that sandboxed code could edit is a request like any other.
    if (const std::string& path = profile.dockerfile; !path.empty()) {
      const std::string digest = sha256_hex(dockerfile_text(profile));
      if (config_.site.in_workspace(path) || config_.tests_draft) ask_trust(path, digest, {cat("build:", path)});
    }
    if (const Source* config = chooser(Layer::project); config != nullptr && named.empty()) chain.push_back(*config);
    std::erase_if(chain, [](const Source& source) { return source.layer != Layer::project; });
    return chain;
  }

  void read_policies(Examples examples) {
    const Site& site = config_.site;
    std::vector<Source> sources{built_in_source("policy/default.yaml")};
    for (const Layer layer : {Layer::system, Layer::user, Layer::project}) {
      if (auto source = read_layer_file("policy", layer, site)) sources.push_back(*source);
    }
    for (const Source& source : policy_sources(config_.profile, site)) {
      if (std::ranges::find(sources, source.root, &Source::root) == sources.end()) sources.push_back(source);
    }
    for (const Source& source : sources) {
      const PolicyFile& file = config_.policy_files.emplace_back(read_policy(source, site));
      note_own_file(source);
      if (examples == Examples::must_pass) file.require_examples();
    }
  }

  // The measure of a project's profile is what the same command line would get without the project's files.
  void weigh_profile(const std::vector<Source>& files) {
    if (files.empty()) return;
    const Profile& profile = config_.profile;
    const std::string& named = invocation_.profile;
    const bool shadows = !named.empty() && has_profile(named, Layer::user, config_.site);
    const Profile own =
        build(shadows ? profile_chain(named, "/", Layer::user, config_.site) : default_chain(Layer::user));
    std::erase_if(config_.own_approval.asked, [&](Kind kind) { return !own.approval.asks(kind); });
    // Whether the profile may widen is asked under the user's dial: a project's `never` is about its own run.
    if (own.approval.asks(Kind::escalation) && profile.setting("approval").layer != Layer::flag) {
      config_.own_approval.asked.insert(Kind::escalation);
    }
    Strings wider = widenings(own, profile);
    // A policy file in the workspace is weighed by its content instead.
    std::erase_if(wider, [&](const std::string& target) {
      return target.starts_with("policy:") && config_.site.in_workspace(target.substr(target.find(':') + 1));
    });
    for (const Source& source : files) ask_trust(source.path, source.digest, wider);
  }

  void weigh_policies() {
    for (const PolicyFile& file : config_.policy_files) {
      if (file.source.layer != Layer::project || config_.tests_draft || is_copy_of_vouched(file.source)) continue;
      ask_trust(file.source.path, file.source.digest, loosened_by(file.policy));
    }
  }

  // True for a policy file that the active version holds word for word.
  bool is_copy_of_vouched(const Source& source) const {
    if (!vouched_ || source.digest == vouched_->id) return false;
    const std::string content = sorted(yaml::to_json(*source.root)).dump();
    return std::ranges::any_of(vouched_->content["profile"]["policy"].list(),
                               [&](const Json& held) { return held.dump() == content; });
  }

  // A file that only tightens needs no trust, so a sandbox that could empty it would lower the next fence.
  void note_own_file(const Source& source) {
    const bool is_guarded_anyway = is_within(source.path, config_.site.layer_folder(Layer::project));
    if (source.path.starts_with('/') && (!is_guarded_anyway || best_effort::real_path(source.path) != source.path))
      config_.profile.own_files.push_back(source.path);
  }

  void note_restricted_paths() {
    const Site& site = config_.site;
    for (const PolicyFile& file : config_.policy_files) {
      for (const Rule& rule : file.policy.rules) {
        if (rule.kind != Kind::file_write || rule.decision == Decision::allow) continue;
        std::string path = expand_path(rule.written, site.workspace, site.folders.home);
        if (path.ends_with("/**") || path.ends_with("/*")) path = parent_of(path);
        if (path.find_first_of("*?") == std::string::npos) config_.profile.restricted.push_back(path);
      }
    }
    drop_repeats(config_.profile.restricted);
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

  static bool is_allowed_by_rule(const std::string& target, const Policy& own) {
    const Judgement judgement = own.judge(escalation_crossing(target));
    return judgement.rule != nullptr && judgement.decision == Decision::allow;
  }

  // A review weighs a default against the built-in one, so no signer has agreed to lift a stricter one of the user's.
  bool lifts_own_default(const std::string& target) const {
    const Policy& built_in = config_.policy_files.front().policy;
    return std::ranges::any_of(config_.policy_files, [&](const PolicyFile& file) {
      return file.source.layer == Layer::user && std::ranges::any_of(file.policy.defaults, [&](const auto& own) {
               return own.second > built_in.defaults.at(own.first) &&
                      target.starts_with(cat("default:", key_of(own.first), ':'));
             });
    });
  }

  void ask_trust(const std::string& path, const std::string& digest, Strings targets) {
    // The team answers for the project. What concerns this machine is left, unless a rule of its own allows it.
    if (vouched_ && path == vouched_->chain.back().path) {
      const Policy own = config_.policy(false);
      std::erase_if(targets, [&](const std::string& target) {
        return !(concerns_machine(target, config_.site.workspace) || lifts_own_default(target)) ||
               is_allowed_by_rule(target, own);
      });
    }
    if (!targets.empty()) config_.trust.files[path] = digest;
    std::ranges::move(targets, std::back_inserter(config_.trust.widenings));
  }

  const wire::Invocation& invocation_;
  Configuration config_;
  std::vector<Source> choosers_;
  Setting backend_;
  std::string published_name_;
  std::optional<Version> vouched_;
};

}  // namespace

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
