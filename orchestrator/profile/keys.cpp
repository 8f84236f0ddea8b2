#include "profile/keys.h"

#include "profile/commands.h"
#include "profile/key_table.h"

namespace keepup {
namespace {

using key_table::find_key;
using key_table::Key;
using key_table::keys;
using key_table::Shape;
using key_table::Value;

// The names that may follow `prefix`, which is empty or ends in a dot.
Strings names_under(const std::string& prefix) {
  Strings names = prefix.empty() ? Strings{"extends"} : Strings{};
  for (const Key& key : keys()) {
    if (key.name.starts_with(prefix)) add_unique(names, split(key.name.substr(prefix.size()), '.').front());
  }
  return names;
}

void assign(const Key& key, Value value, const std::string& place, Layer layer) {
  value.layer = layer;
  const std::string written = value.text;
  Strings path = split(key.name, '.');
  if (std::ranges::count(path, "*") > 1) path.back() = value.inner_name;
  if (const auto star = std::ranges::find(path, "*"); star != path.end()) *star = value.name;
  try {
    key.set(value);
  } catch (const Error& error) {
    throw error.at(place);
  }
  Setting setting{join(path, "."), value.text, place, layer, key.shape == Shape::list, std::move(path), written};
  value.profile.settings.push_back(std::move(setting));
}

// Setters only append, so that a long list takes linear time. This removes the repeats after each batch of them.
void drop_repeated(Profile& profile) {
  for (Strings* list : {&profile.writable, &profile.readable, &profile.hidden, &profile.shown,
                        &profile.inherited_variables, &profile.variable_files, &profile.policy_files,
                        &profile.private_directories, &profile.setup.inputs, &profile.compose_files})
    drop_repeats(*list);
  for (auto& tools : profile.tools) drop_repeats(tools.second);
  for (auto* ports : {&profile.host_ports, &profile.published_ports}) drop_repeats(*ports);
  for (auto& service : profile.services) drop_repeats(service.second.ports);
  for (auto* hosts : {&profile.allowed_hosts, &profile.denied_hosts, &profile.setup.allowed_hosts})
    drop_repeats(*hosts, &HostPattern::text);
  // Of a setting's repeats the last stays. A command may have the same word twice, and a set-up the same command.
  std::size_t words = 0;
  std::ranges::reverse(profile.settings);
  drop_repeats(profile.settings, [&](const Setting& setting) {
    const bool is_ordered = setting.key == "command" || setting.key == "setup.run";
    return std::pair(setting.key, is_ordered ? cat(++words) : setting.in_list ? setting.value : "");
  });
  std::ranges::reverse(profile.settings);
}

class FileReader {
 public:
  FileReader(Profile& profile, const Source& source, const Caller& caller)
      : profile_(profile), source_(source), caller_(caller) {}

  void read_map(const yaml::Node& map, const std::string& prefix, const std::string& name) {
    const Strings names = names_under(prefix);
    const bool named = names == Strings{"*"};
    for (const yaml::Node& entry : map.entries()) {
      if (!named && !contains(names, entry.key)) throw unknown_key(entry, names);
      if (prefix.empty() && entry.key == "extends") continue;
      read(entry, cat(prefix, named ? "*" : entry.key), named ? entry.key : name);
    }
  }

 private:
  static Error unknown_key(const yaml::Node& entry, const Strings& names) {
    std::string hint = suggest(entry.key, names);
    for (const Key& key : keys()) {
      if (key.name.ends_with(cat('.', entry.key))) hint = cat("it belongs under '", split(key.name, '.').front(), ":'");
    }
    return Error(cat(entry.key_place, ": unknown key '", entry.key, "'"), hint);
  }

  void read(const yaml::Node& node, const std::string& path, const std::string& name) {
    if (path == "network" && node.type == yaml::Node::Type::scalar) return set("network.mode", node.text(), node);
    if (path == "network.hosts" && node.type == yaml::Node::Type::list) return read_host_list(node);
    if (path == "approval" && node.is_map()) return set(path, approval_map(node), node);
    if (path == "command") return read_command(node);
    if (path == "credentials" && !node.is_map()) return read_credential_names(node);
    if (path == "credentials.*" && !node.is_map())
      return set("credentials.*.use", node.is_empty() ? "true" : node.text(), node, name);
    if (path == "credentials.*" && node.entries().empty()) return set("credentials.*.use", "true", node, name);
    if (path == "credentials.*.from" && !node.entries().empty()) forget_origin(name);
    if (path == "credentials.*.from.command" && node.type == yaml::Node::Type::list)
      return set(path, shell_line(node.texts()), node, name);
    if (path == "setup.run") return read_steps(node);
    if (path == "services.*" && node.entries().empty())
      throw Error(cat(node.key_place, ": the service '", name, "' is empty"), "give it an 'image' or a 'command'");
    if (path == "services.*.env") return read_service_variables(node, name);
    if (matches_any(std::array{"services.*.command", "services.*.entrypoint", "services.*.ready"}, path))
      return set(path, command_text(node), node, name);
    if (path == "policy") return read_policies(node);
    if (path == "instructions" && node.is_map()) return read_map(node, "instructions.", name);
    if (path == "tools" && node.type == yaml::Node::Type::list) return read(node, "tools.allow", name);
    const Key* key = find_key(path);
    if (key == nullptr) return read_map(node, cat(path, '.'), name);
    if (key->shape == Shape::single) return set(path, node.text(), node, name);
    for (const yaml::Node* item : node.items()) set(path, item->text(), *item, name);
  }

  void read_steps(const yaml::Node& list) {
    for (const yaml::Node* item : list.items()) set("setup.run", step_text(*item), *item);
  }

  void read_service_variables(const yaml::Node& map, const std::string& service) {
    for (const yaml::Node& entry : map.entries()) set("services.*.env.*", entry.text(), entry, service, entry.key);
  }

  void read_credential_names(const yaml::Node& list) {
    for (const yaml::Node* item : list.items()) set("credentials.*.use", "true", *item, item->text());
  }

  // A `from` replaces that of the profile which is extended.
  void forget_origin(const std::string& name) {
    if (profile_.credentials.contains(name)) profile_.credentials.at(name).from = {};
    std::erase_if(profile_.settings,
                  [&](const Setting& setting) { return setting.key.starts_with(cat("credentials.", name, ".from.")); });
  }

  void read_host_list(const yaml::Node& list) {
    for (const yaml::Node* item : list.items()) {
      const auto [host, address] = item->parse(host_and_address);
      set("network.hosts.*", address, *item, host);
    }
  }

  // Each is a file's path, or a policy written in place.
  void read_policies(const yaml::Node& node) {
    for (const yaml::Node* item : node.is_map() ? std::vector{&node} : node.items()) {
      if (item->is_map()) {
        profile_.inline_policies.push_back({source_.path, source_.layer, source_.digest, {source_.root, item}});
      } else {
        set("policy", item->text(), *item);
      }
    }
  }

  void read_command(const yaml::Node& node) {
    profile_.command.clear();
    std::erase_if(profile_.settings, [](const Setting& setting) { return setting.key == "command"; });
    for (const std::string& word : node.type == yaml::Node::Type::scalar ? command_words(node.text()) : node.texts()) {
      set("command", word, node);
    }
  }

  static std::string approval_map(const yaml::Node& map) {
    map.allow_only(kind_keys());
    std::map<CrossingKind, bool> named;
    for (const yaml::Node& entry : map.entries())
      named[parse_name<CrossingKind>(entry.key, "kind")] = entry.parse(parse_boolean);
    return ApprovalDial::of(named).text();
  }

  void set(const std::string& key, const std::string& text, const yaml::Node& node, const std::string& name = {},
           const std::string& inner_name = {}) {
    assign(*find_key(key),
           {profile_, caller_, text, name, caller_.workspace, parent_of(source_.path), source_.layer, inner_name},
           node.place, source_.layer);
  }

  Profile& profile_;
  const Source& source_;
  const Caller& caller_;
};

void assign_flag(Profile& profile, const wire::Override& flag, const Caller& caller, const std::string& folder) {
  Value value{profile, caller, flag.value, "", folder, folder};
  std::string key = flag.key;
  if (key == "env") {
    const std::size_t equals = flag.value.find('=');
    key = equals == std::string::npos ? "env.inherit" : "env.set.*";
    value.name = flag.value.substr(0, equals);
    value.text = flag.value.substr(equals + 1);
  } else if (key == "credentials") {
    key += ".*.use";
    value.name = std::exchange(value.text, "true");
  } else if (key == "network.hosts") {
    key += ".*";
    try {
      std::tie(value.name, value.text) = host_and_address(flag.value);
    } catch (const Error& error) {
      throw error.at(flag.flag);
    }
  }
  const Key* known = find_key(key);
  if (known == nullptr) throw Error(cat(flag.flag, ": unknown key '", key, "'"));
  assign(*known, std::move(value), flag.flag, Layer::flag);
}

}  // namespace

void apply_file(Profile& profile, const Source& source, const yaml::Node& root, const Caller& caller) {
  FileReader(profile, source, caller).read_map(root, "", "");
  drop_repeated(profile);
}

void apply_flags(Profile& profile, const std::vector<wire::Override>& flags, const Caller& caller,
                 const std::string& folder) {
  for (const wire::Override& flag : flags) assign_flag(profile, flag, caller, folder);
  if (!flags.empty()) drop_repeated(profile);
}

void apply_flag(Profile& profile, const wire::Override& flag, const Caller& caller, const std::string& folder) {
  apply_flags(profile, {flag}, caller, folder);
}

std::vector<HostPattern> parse_hosts(const std::string& text) {
  if (!text.starts_with('@')) return {HostPattern(text)};
  const yaml::Node& sets = *built_in_source("policy/host-sets.yaml").root;
  std::vector<HostPattern> hosts;
  for (const std::string& host : sets[lower(text.substr(1))].texts()) hosts.emplace_back(host);
  if (!hosts.empty()) return hosts;
  Strings names;
  for (const yaml::Node& set : sets.entries()) names.push_back(cat('@', set.key));
  throw Error(cat("unknown host set '", text, "'"), suggest(text, names));
}

}  // namespace keepup
