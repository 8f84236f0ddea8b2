#include "profile/credentials.h"

#include "base/files.h"
#include "base/path.h"
#include "profile/catalog.h"
#include "profile/keys.h"

namespace keepup {
namespace {

bool is_about(const Setting& setting, const std::string& name) {
  return setting.path.size() > 2 && setting.path[0] == "credentials" && setting.path[1] == name;
}

bool defines(const Setting& setting, const std::string& name) {
  return is_about(setting, name) && setting.path[2] != "use";
}

const Source& built_in_credentials() { return built_in_source("policy/credentials.yaml"); }

// The user's and the system's profiles that say which hosts a credential is for, with its name.
std::multimap<std::string, Source> own_definitions(const Caller& caller) {
  std::multimap<std::string, Source> found;
  for (const Layer layer : {Layer::user, Layer::system}) {
    const std::string folder = child_of(layer_folder(caller, layer), "profiles");
    for (const std::string& file : list_folder(folder)) {
      const bool is_profile = !file.starts_with('.') && !is_profile_name(file);
      const auto source = is_profile ? read_source(child_of(folder, file), layer, caller) : std::nullopt;
      if (!source || source->layer == Layer::project || !(*source->root)["credentials"].is_map()) continue;
      for (const yaml::Node& entry : (*source->root)["credentials"].entries()) {
        if (entry.is_map() && !entry["hosts"].is_empty()) found.emplace(entry.key, *source);
      }
    }
  }
  return found;
}

// Applies those keys of `definition` that the profile has not set itself.
void fill_in(Profile& profile, const Source& source, yaml::Node definition, const Caller& caller) {
  std::erase_if(definition.children, [&](const yaml::Node& key) {
    return std::ranges::any_of(profile.settings, [&](const Setting& setting) {
      return is_about(setting, definition.key) && setting.path[2] == key.key;
    });
  });
  const yaml::Node all{.type = yaml::Node::Type::map, .children = {definition}, .key = "credentials"};
  if (!definition.children.empty())
    apply_file(profile, source, {.type = yaml::Node::Type::map, .children = {all}}, caller);
}

void look_up_credential(Profile& profile, const std::string& name, const Caller& caller) {
  const Source& built_in = built_in_credentials();
  if ((*built_in.root)[name].is_map()) return fill_in(profile, built_in, (*built_in.root)[name], caller);
  if (std::ranges::any_of(profile.settings, [&](const Setting& setting) { return defines(setting, name); })) return;
  const std::string place = credential_setting(profile, name).place;
  const auto own = own_definitions(caller);
  const auto [first, last] = own.equal_range(name);
  if (first == last) {
    Strings names;
    for (const yaml::Node& entry : built_in.root->entries()) names.push_back(entry.key);
    for (const auto& entry : own) add_unique(names, entry.first);
    throw Error(cat(place, ": unknown credential '", name, "'"),
                cat(suggest(name, names), " (or define it in one of your own profiles)"));
  }
  if (std::next(first) != last) {
    throw Error(cat(place, ": both ", first->second.path, " and ", std::next(first)->second.path,
                    " define the credential '", name, "'"),
                "keep one definition, and only name it in the other");
  }
  fill_in(profile, first->second, (*first->second.root)["credentials"][name], caller);
}

// As if the layer that named the credential had written these too, so that they need the same trust.
void add_implied(Profile& profile, const Setting& naming, const char* key, const std::string& value,
                 const Caller& caller) {
  if (!profile.setting(key, value).key.empty()) return;
  apply_flag(profile, {cat("the credential ", naming.path[1]), key, value}, caller, "/");
  profile.settings.back().layer = naming.layer;
}

}  // namespace

const Setting& credential_setting(const Profile& profile, const std::string& name) {
  return *std::ranges::find_if(profile.settings, [&](const Setting& setting) { return is_about(setting, name); });
}

void check_project_credentials(const Profile& profile) {
  for (const Setting& setting : profile.settings) {
    if (setting.layer != Layer::project || setting.path.front() != "credentials" || setting.path[2] == "use") continue;
    const std::string& name = setting.path[1];
    const std::string remedy =
        cat("define it in a profile of your own, and ask for it here with 'credentials: [", name, "]'");
    if (setting.path[2] == "from" && setting.path[3] != "env") {
      throw Error(cat(setting.place, ": a project's file may not take a secret from ",
                      setting.path[3] == "git" ? "git's helper" : cat("a ", setting.path[3]),
                      "; only the user's own layer may"),
                  remedy);
    }
    if (setting.path[2] == "reads" || setting.path[2] == "graphql")
      throw Error(cat(setting.place, ": a project's file may not say which requests only read"), remedy);
    const auto is_users = [&](const Setting& other) { return defines(other, name) && other.layer != Layer::project; };
    if ((*built_in_credentials().root)[name].is_map() || std::ranges::any_of(profile.settings, is_users))
      throw Error(cat(setting.place, ": a project's file may name the credential '", name, "', and not change it"),
                  remedy);
  }
}

void complete_credentials(Profile& profile, const Caller& caller) {
  std::map<std::string, std::string> held;
  for (const auto& [name, credential] : profile.credentials) {
    const Setting naming = credential_setting(profile, name);
    look_up_credential(profile, name, caller);
    if (credential.hosts.empty() || credential.from == SecretOrigin{}) {
      throw Error(cat(naming.place, ": the credential '", name, "' is incomplete"),
                  "give it 'hosts', and 'from' with env, file, command or git");
    }
    for (const std::string& holder : credential.holders()) {
      if (const std::string& other = held.try_emplace(holder, name).first->second; other != name)
        throw Error(cat(naming.place, ": the credentials '", other, "' and '", name, "' both set ", holder),
                    "give one of them another 'env'");
    }
    if (credential.from.asks_git && credential.hosts.front().is_wildcard())
      throw Error(cat(naming.place, ": git cannot be asked for the login of ", credential.hosts.front().text()),
                  "list a plain host first");
    for (const HostPattern& host : credential.hosts) {
      add_implied(profile, naming, "network.allowed_domains", host.text(), caller);
      if (const auto port = host.port(); port && is_loopback_name(host.name()))
        add_implied(profile, naming, "network.host_ports", cat(*port), caller);
    }
    if (!credential.from.file.empty()) add_unique(profile.hidden, credential.from.file);
  }
}

std::string credential_subject(const Profile& profile, const std::string& name) {
  if (profile.setting(cat("credentials.", name, ".hosts")).layer != Layer::project) return name;
  const Credential& credential = profile.credentials.at(name);
  return cat(name, ':', join(credential.from.variables, ","), ':', join(texts_of(credential.hosts), ","));
}

}  // namespace keepup
