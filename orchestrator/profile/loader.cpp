#include "profile/loader.h"

#include "base/files.h"
#include "base/path.h"
#include "digest/digest.h"
#include "profile/agent_profile.h"
#include "profile/build_context.h"
#include "profile/catalog.h"
#include "profile/configuration.h"
#include "profile/consistency.h"
#include "profile/credentials.h"
#include "profile/dotenv.h"
#include "profile/invisible.h"
#include "profile/keys.h"
#include "profile/project/devcontainer.h"
#include "profile/values.h"
#include "profile/widening.h"

namespace keepup {
namespace {

constexpr const char* default_profile = "workspace-write";
constexpr int default_spares = 12;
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
  if (profile.network != NetworkMode::none) return;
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
  Loader(const wire::Invocation& invocation, const PublishedProfiles& published, const std::string& folder)
      : invocation_(invocation),
        published_(published),
        config_{.caller = locate_caller(folder, to_environment(invocation.environment))} {}

  Configuration load(Examples examples) {
    const std::string start = invocation_.start_folder.empty() ? "" : real_path(invocation_.start_folder).value_or("");
    if (!start.empty() && is_within(start, config_.caller.workspace)) config_.caller.folder = start;
    read_configs();
    if (!invocation_.agent.empty())
      recipe_ = std::make_shared<const Recipe>(load_recipe(invocation_.agent, config_.caller));
    const std::vector<Source> chain = read_profile();
    read_policies(examples);
    weigh_profile(chain);
    read_project_files();
    check_consistency(config_.profile);
    weigh_dockerfile();
    weigh_policies();
    note_opened_hosts();
    note_restricted_paths();
    read_variable_files(config_.profile, config_.caller);
    drop_repeats(config_.profile.own_files);
    drop_repeats(config_.trust.widenings, &Escalation::text);
    config_.warnings = invisible_characters(config_.profile, config_.policy_files);
    Profile plain{.sandbox_mode = SandboxMode::workspace_write, .network = NetworkMode::gated, .image = host_image};
    config_.escalations = added_reach(plain, config_.profile);
    return std::move(config_);
  }

 private:
  void read_configs() {
    const Environment& environment = config_.caller.environment;
    config_.spares = contains(std::array{"", "0", "false"}, lower(variable(environment, "CI"))) ? default_spares : 0;
    for (const Layer layer : {Layer::system, Layer::user, Layer::project}) {
      const auto source = read_layer_file("config", layer, config_.caller);
      if (!source) continue;
      const yaml::Node& root = *source->root;
      Strings keys{"profile"};
      if (layer != Layer::project)
        keys.insert(keys.end(), {"spares", "backend", "image", "kubernetes", "history", "notify"});
      if (layer == Layer::system) keys.emplace_back("ceiling");
      root.allow_only(keys);
      if (!root["ceiling"].is_empty()) config_.ceiling = Ceiling(*source, config_.caller);
      if (!root["spares"].is_empty()) config_.spares = root["spares"].parse(parse_spares);
      config_.history.read(root["history"]);
      if (const yaml::Node& notify = root["notify"]; !notify.key.empty())
        config_.notify = notify.type == yaml::Node::Type::scalar ? command_words(notify.text()) : notify.texts();
      if (layer != Layer::project) configs_.insert(configs_.begin(), *source);
      if (!root["profile"].is_empty()) choosers_.push_back(*source);
    }
  }

  // If a published version of the named profile is active, that is loaded in place of the draft file.
  std::vector<Source> chain_of(const std::string& reference, const std::string& folder, Layer highest) {
    const Caller& caller = config_.caller;

    const bool may_be_published =
        highest == Layer::project && is_profile_name(reference) && !is_built_in_profile(reference);
    const auto active = may_be_published ? published_.find_active(caller, reference) : std::nullopt;
    if (!active) return profile_chain(reference, folder, highest, caller, published_.list);
    published_name_ = reference;
    if (!active->problem.empty()) {
      config_.rejection = cat(active->problem, "; see 'keepup draft history ", reference, "'");
      return profile_chain("locked-down", "/", Layer::built_in, caller);
    }
    if (active->vouched) vouched_ = active;
    return active->chain;
  }

  // The config file that names the default profile, if any does. When the user's own default is wanted, a file that
  // names a project's profile is skipped, or that profile would be compared with itself and need no trust.
  const Source* chooser(Layer highest) const {
    const auto found = std::find_if(choosers_.rbegin(), choosers_.rend(), [&](const Source& config) {
      const std::string& name = (*config.root)["profile"].text();
      return config.layer <= highest &&
             (highest == Layer::project || !is_profile_name(name) || has_profile(name, highest, config_.caller));
    });
    return found == choosers_.rend() ? nullptr : &*found;
  }

  std::vector<Source> default_chain(Layer highest) {
    const Source* config = chooser(highest);
    if (config == nullptr) return profile_chain(default_profile, "/", highest, config_.caller);
    return (*config->root)["profile"].parse(
        [&](const std::string& name) { return chain_of(name, parent_of(config->path), highest); });
  }

  // A config file says where sandboxes run, unless the profile or a config file nearer to the user does.
  void apply_defaults(Profile& profile, const Source& config) const {
    const auto is_chosen = [&](const std::string& key) {
      return std::ranges::any_of(profile.settings, [&](const Setting& setting) {
        return setting.layer != Layer::built_in && (setting.key == key || setting.key.starts_with(cat(key, '.')));
      });
    };
    yaml::Node defaults = *config.root;
    std::erase_if(defaults.children, [&](yaml::Node& entry) {
      if (entry.key == "image")
        return is_chosen("image") || is_chosen("dockerfile") || !profile.devcontainer.empty() ||
               profile.backend == BackendKind::process;
      if (entry.key != "kubernetes") return entry.key != "backend" || is_chosen("backend") || entry.is_empty();
      std::erase_if(entry.children, [&](const yaml::Node& one) { return is_chosen(cat("kubernetes.", one.key)); });
      return false;
    });
    if (!defaults.children.empty()) apply_file(profile, config, defaults, config_.caller);
  }

  Profile build(const std::vector<Source>& chain) const {
    Profile profile = merge_chain(chain, config_.caller);
    if (recipe_) apply_recipe(profile, recipe_, config_.caller);
    apply_flags(profile, invocation_.overrides, config_.caller, invocation_.folder);
    for (const Source& config : configs_) apply_defaults(profile, config);
    complete_credentials(profile, config_.caller);
    apply_network_flags(profile);
    config_.ceiling.lower_defaults(profile);
    for (auto& route : profile.routes) route.second.budget.lower_to(profile.budget);
    return profile;
  }

  // Loads the profile, and gives the workspace's files that chose it or are part of it.
  std::vector<Source> read_profile() {
    const std::string& named = invocation_.profile;
    std::vector<Source> chain =
        named.empty() ? default_chain(Layer::project) : chain_of(named, invocation_.folder, Layer::project);
    Profile& profile = config_.profile = build(chain);
    if (!published_name_.empty()) profile.name = published_name_;
    for (const Source& source : chain) note_own_file(source);
    profile.version = vouched_ ? vouched_->id : invocation_.draft_version;
    config_.own_approval = profile.approval;
    config_.tests_draft = !invocation_.draft_version.empty();
    if (const Source* config = chooser(Layer::project); config != nullptr && named.empty()) chain.push_back(*config);
    std::erase_if(chain, [](const Source& source) { return source.layer != Layer::project; });
    return chain;
  }

  void read_policies(Examples examples) {
    const Caller& caller = config_.caller;
    std::vector<Source> sources{built_in_source("policy/default.yaml")};
    for (const Layer layer : {Layer::system, Layer::user, Layer::project}) {
      if (auto source = read_layer_file("policy", layer, caller)) sources.push_back(*source);
    }
    for (const Source& source : policy_sources(config_.profile, caller)) {
      if (std::ranges::find(sources, source.root, &Source::root) == sources.end()) sources.push_back(source);
    }
    for (const Source& source : sources) {
      const PolicyFile& file = config_.policy_files.emplace_back(read_policy(source, caller));
      note_own_file(source);
      if (examples == Examples::must_pass) file.require_examples();
    }
  }

  // Asks for trust in whatever the project's profile allows beyond what the same command line would get without it.
  void weigh_profile(const std::vector<Source>& files) {
    if (files.empty()) return;
    const Profile& profile = config_.profile;
    const std::string& named = invocation_.profile;
    const bool shadows = !named.empty() && has_profile(named, Layer::user, config_.caller);
    const Profile own =
        build(shadows ? profile_chain(named, "/", Layer::user, config_.caller) : default_chain(Layer::user));
    std::erase_if(config_.own_approval.asked, [&](CrossingKind kind) { return !own.approval.asks(kind); });
    // The user's `approval` setting decides whether to ask for trust. A project's `never` covers only its own run.
    if (own.approval.asks(CrossingKind::escalation) && profile.setting("approval").layer != Layer::flag) {
      config_.own_approval.asked.insert(CrossingKind::escalation);
    }
    // A project may choose `ci` with no question, so that choice must not take the user's undo away.
    if (own.history && profile.setting("history").layer == Layer::built_in && (named.empty() || shadows))
      config_.profile.history = true;
    Escalations wider = widenings(own, profile);
    // A policy file in the workspace is judged by its content instead, in `weigh_policies`.
    std::erase_if(wider, [&](const Escalation& one) {
      return one.kind == Escalation::Kind::policy && config_.caller.in_workspace(one.subject);
    });
    for (const Source& source : files) ask_trust(source.path, source.digest, wider);
  }

  // Whoever names a Compose file or a devcontainer.json has not thereby agreed to what is in it now.
  void read_project_files() {
    Profile& profile = config_.profile;
    if (profile.compose_files.empty() && profile.devcontainer.empty()) return;
    const Profile before = profile;
    ProjectFiles files(profile, config_.caller);
    if (!profile.compose_files.empty()) add_services(read_compose(profile.compose_files, files), files);
    if (!profile.devcontainer.empty()) apply_devcontainer(files);
    config_.not_applied = files.not_applied();
    const Escalations wider = files.widenings_since(before);
    for (const auto& [path, digest] : files.to_trust()) ask_trust(path, digest, wider);
  }

  // A build runs outside the sandbox, so a Dockerfile that sandboxed code could have edited has to be trusted first.
  void weigh_dockerfile() {
    const std::string& path = config_.profile.dockerfile;
    if (path.empty()) return;
    const std::string digest = sha256_hex(dockerfile_text(config_.profile));
    if (config_.caller.in_workspace(path) || config_.tests_draft)
      ask_trust(path, digest, {{Escalation::Kind::build, path}});
    // So do the files that it may execute, where `build.context` lets it reach into the workspace.
    const std::string& context = config_.profile.build.context;
    if (context.empty() || !config_.caller.in_workspace(context)) return;
    if (const std::string used = executed_context_digest(config_.profile); !used.empty())
      ask_trust(context, used, {{Escalation::Kind::build, context}});
  }

  void weigh_policies() {
    for (const PolicyFile& file : config_.policy_files) {
      if (file.source.layer != Layer::project || config_.tests_draft || is_copy_of_vouched(file.source)) continue;
      ask_trust(file.source.path, file.source.digest, loosened_by(file.policy));
    }
  }

  bool is_copy_of_vouched(const Source& source) const {
    return vouched_ && source.digest != vouched_->id && vouched_->holds_policy(source);
  }

  // Marks a profile or policy file as protected. A sandbox could otherwise empty it, and lift its restrictions from the
  // next run without anyone being asked.
  void note_own_file(const Source& source) {
    const bool is_guarded_anyway = is_within(source.path, layer_folder(config_.caller, Layer::project));
    if (source.path.starts_with('/') && (!is_guarded_anyway || best_effort::real_path(source.path) != source.path))
      config_.profile.own_files.push_back(source.path);
  }

  void note_opened_hosts() {
    std::vector<HostPattern>& hosts = config_.profile.opened_hosts;
    if (config_.profile.network != NetworkMode::gated) return;
    for (const auto& entry : config_.profile.credentials) append_all(hosts, entry.second.hosts);
    for (const PolicyFile& file : config_.policy_files) append_all(hosts, file.policy.request_hosts());
    drop_repeats(hosts, &HostPattern::text);
  }

  void note_restricted_paths() {
    const Caller& caller = config_.caller;
    for (const PolicyFile& file : config_.policy_files) {
      for (const Rule& rule : file.policy.rules) {
        if (rule.kind != CrossingKind::file_write || rule.effect == Effect::allow) continue;
        std::string path = expand_path(rule.written, caller.workspace, caller.folders.home);
        if (path.ends_with("/**") || path.ends_with("/*")) path = parent_of(path);
        if (path.find_first_of("*?") == std::string::npos) config_.profile.restricted.push_back(path);
      }
    }
    append_all(config_.profile.restricted, invocation_.guarded_folders);
    drop_repeats(config_.profile.restricted);
  }

  Escalations loosened_by(const Policy& policy) const {
    Escalations targets;
    const auto own_defaults = config_.policy(false).defaults;
    for (const auto& [kind, effect] : policy.defaults) {
      if (effect < own_defaults.at(kind)) targets.push_back({Escalation::Kind::policy_default, name_of(effect), kind});
    }
    for (const Rule& rule : policy.rules) {
      // An `ask` rule turns a default of deny into a question, which someone may answer with yes.
      if (rule.effect == Effect::allow || rule.effect < own_defaults.at(rule.kind)) {
        targets.push_back({rule.effect == Effect::allow ? Escalation::Kind::allow_rule : Escalation::Kind::ask_rule,
                           rule.pattern, rule.kind});
      }
    }
    for (const auto& script : policy.scripts) targets.push_back({Escalation::Kind::script, script.first});
    return targets;
  }

  static bool is_allowed_by_rule(const Escalation& target, const Policy& own) {
    const PolicyMatch match = own.evaluate(escalation_crossing(target));
    return match.rule != nullptr && match.effect == Effect::allow;
  }

  // True when `target` loosens a default that the user has made stricter than the built-in one. A review compares only
  // with the built-in default, so no signer has agreed to that.
  bool lifts_own_default(const Escalation& target) const {
    const Policy& built_in = config_.policy_files.front().policy;
    return std::ranges::any_of(config_.policy_files, [&](const PolicyFile& file) {
      return file.source.layer == Layer::user && std::ranges::any_of(file.policy.defaults, [&](const auto& own) {
               return own.second > built_in.defaults.at(own.first) && target.kind == Escalation::Kind::policy_default &&
                      target.about == own.first;
             });
    });
  }

  void ask_trust(const std::string& path, const std::string& digest, Escalations targets) {
    // A vouched version needs no trust for what stays inside the project. What reaches into this machine, or loosens
    // the user's own defaults, still does, unless a local rule allows it.
    if (vouched_ && path == vouched_->chain.back().path) {
      const Policy own = config_.policy(false);
      std::erase_if(targets, [&](const Escalation& target) {
        return !(concerns_machine(target, config_.caller.workspace) || lifts_own_default(target)) ||
               is_allowed_by_rule(target, own);
      });
    }
    if (!targets.empty()) config_.trust.files[path] = digest;
    std::ranges::move(targets, std::back_inserter(config_.trust.widenings));
  }

  const wire::Invocation& invocation_;
  const PublishedProfiles& published_;
  Configuration config_;
  std::vector<Source> choosers_;
  std::vector<Source> configs_;  // the user's, and then the system's
  std::shared_ptr<const Recipe> recipe_;
  std::string published_name_;
  std::optional<ActiveVersion> vouched_;
};

}  // namespace

Configuration load_layers(const wire::Invocation& invocation, const PublishedProfiles& published, Examples examples) {
  std::string folder = invocation.folder;
  for (const wire::Override& flag : invocation.overrides) {
    if (flag.key != "cwd") continue;
    folder = expand_path(flag.value, invocation.folder, variable(to_environment(invocation.environment), "HOME"));
    if (!is_folder(folder))
      throw Error(cat(flag.flag, ": the folder ", folder, " does not exist"), "name a folder to start in");
  }
  Configuration config = Loader(invocation, published, folder).load(examples);

  // A `cwd` in the user's own profile that leads outside every mount chooses the workspace, as --cd does.
  const Profile& profile = config.profile;
  const auto holds_cwd = [&](const std::string& mount) { return is_within(profile.cwd, mount); };
  const Layer layer = profile.setting("cwd").layer;
  if ((layer == Layer::user || layer == Layer::system) && is_folder(profile.cwd) &&
      !holds_cwd(config.caller.workspace) && config.trust.empty() && !invocation.profile.empty() &&
      std::ranges::none_of(profile.writable, holds_cwd) && std::ranges::none_of(profile.readable, holds_cwd)) {
    return Loader(invocation, published, profile.cwd).load(examples);
  }
  return config;
}

}  // namespace keepup
