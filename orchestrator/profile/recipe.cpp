#include "profile/recipe.h"

#include "base/files.h"
#include "base/path.h"
#include "base/units.h"
#include "profile/built_in.h"
#include "profile/keys.h"
#include "profile/values.h"
#include "yaml/node.h"
#include "yaml/toml.h"

namespace keepup {
namespace {

constexpr std::string_view built_in_recipes = "profiles/agents/";

std::string path_in_home(const std::string& text) {
  std::string path = text.starts_with("~/") ? text.substr(2) : text;
  if (path.empty() || !std::ranges::all_of(split(path, '/'), is_plain_name) || !is_clean_path(cat('/', path)))
    throw Error(cat("'", text, "' is not a plain path within a folder"), "write it like .config/agent");
  return path;
}

std::string file_name(const std::string& text) {
  if (contains(path_in_home(text), '/'))
    throw Error(cat("'", text, "' is not a file's name"), "write it like auth.json");
  return text;
}

template <class Parser>
auto parse_if_given(const yaml::Node& node, Parser parser) {
  return node.is_empty() ? std::decay_t<decltype(parser(std::string()))>() : node.parse(parser);
}

std::string text_if_given(const yaml::Node& node) { return node.is_empty() ? "" : node.text(); }

void require_keys(const yaml::Node& map, const Strings& keys) {
  for (const std::string& key : keys) {
    if (map[key].is_empty())
      throw Error(cat(map.place, ": '", key, "' is missing"), "see docs/recipes.md for a recipe's keys");
  }
}

RecipeKey read_key(const yaml::Node& node) {
  node.allow_only({"secret", "base_url_env", "upstream", "header", "key_env"});
  require_keys(node, {"secret", "base_url_env", "upstream"});
  Route route{.upstream = node["upstream"].parse(base_url),
              .secret = node["secret"].parse(variable_name),
              .base_url_env = node["base_url_env"].parse(variable_name),
              .key_env = parse_if_given(node["key_env"], variable_name)};
  if (!node["header"].is_empty()) route.header = node["header"].parse(header_name);
  return {std::move(route), node.place};
}

RecipeSettings read_settings_edit(const yaml::Node& node) {
  node.allow_only({"from", "take", "drop", "base_urls", "set", "with_key"});
  Environment base_urls;
  for (const yaml::Node& setting : node["base_urls"].entries()) base_urls[setting.key] = setting.parse(variable_name);
  const auto document = [&](const std::string& text) {
    Json parsed = node.key.ends_with(".toml") ? parse_toml(text, node.key) : Json::parse(text);
    if (!parsed.is_object())
      throw Error(cat("'", abridged(text, 60), "' is not an object"), "write it like '{\"key\": true}'");
    return parsed;
  };
  const yaml::Node name{.type = yaml::Node::Type::scalar, .scalar = node.key, .place = node.key_place};
  return {name.parse(file_name),
          parse_if_given(node["from"], path_in_home),
          node["take"].texts(),
          node["drop"].texts(),
          std::move(base_urls),
          parse_if_given(node["set"], document),
          parse_if_given(node["with_key"], document)};
}

RecipeFolder read_folder(const yaml::Node& node) {
  node.allow_only({"path", "variable", "copy", "login", "instructions", "settings"});
  require_keys(node, {"path"});
  RecipeFolder folder{node["path"].parse(path_in_home), parse_if_given(node["variable"], variable_name),
                      node["copy"].texts(), parse_if_given(node["login"], file_name),
                      parse_if_given(node["instructions"], file_name)};
  for (const yaml::Node& file : node["settings"].entries()) folder.settings.push_back(read_settings_edit(file));
  return folder;
}

RecipeHook read_hook(const yaml::Node& node) {
  node.allow_only({"settings", "rules", "keeps_folder", "allows_only_rewrites", "permissions", "switch_on", "writes",
                   "reads", "after_install"});
  return {parse_if_given(node["settings"], path_in_home),
          parse_if_given(node["rules"], path_in_home),
          parse_if_given(node["keeps_folder"], parse_boolean),
          parse_if_given(node["allows_only_rewrites"], parse_boolean),
          node["permissions"].texts(),
          node["switch_on"].texts(),
          node["writes"].texts(),
          node["reads"].texts(),
          text_if_given(node["after_install"])};
}

Source find_recipe(const std::string& name, const Caller& caller) {
  for (const Layer layer : {Layer::user, Layer::system}) {
    const auto source = is_plain_name(name) ? read_layer_file(cat("agents/", name), layer, caller) : std::nullopt;
    // A recipe opens hosts and routes keys with no question.
    if (source && source->layer == Layer::project)
      throw Error(cat(source->path, " leads into the workspace, where a sandbox could change it"),
                  "keep the recipe outside this project");
    if (source) return *source;
  }
  const std::string path = cat(built_in_recipes, name, ".yaml");
  if (!built_in_files().contains(path))
    throw Error(cat("unknown agent '", name, "'"), suggest(name, recipe_names(caller)));
  return built_in_source(path);
}

}  // namespace

std::string RecipeFolder::on_host(const Caller& caller) const {
  const std::string moved = keepup::variable(caller.environment, variable);
  return expand_path(moved.empty() ? path : moved, caller.folders.home, caller.folders.home);
}

Strings recipe_names(const Caller& caller) {
  Strings files;
  for (const auto& file : built_in_files()) {
    if (file.first.starts_with(built_in_recipes)) files.push_back(base_name(file.first));
  }
  for (const Layer layer : {Layer::user, Layer::system})
    append_all(files, best_effort::list_folder(child_of(layer_folder(caller, layer), "agents")));
  Strings names;
  for (const std::string& file : files) {
    if (file.ends_with(".yaml") || file.ends_with(".yml")) add_unique(names, file.substr(0, file.rfind('.')));
  }
  return names;
}

Recipe load_recipe(const std::string& name, const Caller& caller) {
  constexpr std::size_t most_folders = 16;
  Recipe recipe{.name = name, .source = find_recipe(name, caller)};
  const yaml::Node& root = *recipe.source.root;
  root.allow_only({"description", "install", "command", "profile", "variables", "quiet_hosts", "quiet_at_start", "keys",
                   "folders", "hook"});
  recipe.command =
      root["command"].type == yaml::Node::Type::scalar ? root["command"].parse(split_words) : root["command"].texts();
  if (recipe.command.empty())
    throw Error(cat(recipe.source.path, ": 'command' is missing"), cat("add 'command: [", name, "]'"));
  recipe.description = root["description"].is_empty() ? name : root["description"].text();
  recipe.install = text_if_given(root["install"]);
  for (const yaml::Node* item : root["variables"].items()) recipe.variables.push_back(item->parse(variable_pattern));
  for (const yaml::Node* item : root["quiet_hosts"].items()) append_all(recipe.quiet_hosts, item->parse(parse_hosts));
  for (const yaml::Node* item : root["quiet_at_start"].items())
    append_all(recipe.quiet_at_start, item->parse(parse_hosts));
  for (const yaml::Node* item : root["keys"].items()) recipe.keys.push_back(read_key(*item));
  for (const yaml::Node* item : root["folders"].items()) recipe.folders.push_back(read_folder(*item));
  if (recipe.folders.size() > most_folders)
    throw Error(cat(root["folders"].place, ": there are more than ", most_folders, " folders"), "name fewer");
  recipe.hook = read_hook(root["hook"]);
  if (!recipe.hook.settings.empty()) require_keys(root, {"folders"});
  return recipe;
}

std::optional<std::string> expand_variables(std::string_view text, const Environment& variables) {
  std::string expanded;
  for (std::size_t start = text.find("${"), end = 0; (end = text.find('}', start)) != std::string_view::npos;
       start = text.find("${")) {
    const std::string value = variable(variables, std::string(text.substr(start + 2, end - start - 2)));
    if (value.empty()) return std::nullopt;
    expanded += cat(text.substr(0, start), value);
    text.remove_prefix(end + 1);
  }
  return cat(expanded, text);
}

std::string_view sandbox_instructions() { return built_in_files().at(cat(built_in_recipes, "instructions.md")); }

}  // namespace keepup
