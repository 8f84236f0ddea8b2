#include "import/import.h"

#include "base/environment.h"
#include "base/shell.h"

namespace keepup {
namespace {

bool has_any(const SettingsReader& settings, std::initializer_list<const char*> paths) {
  return std::ranges::any_of(paths, [&](const char* path) { return settings.has(path); });
}

Imported import_tanstack(SettingsReader& settings) {
  Imported result{.origin = "a TanStack policy", .is_policy = true};
  const auto effect_at = [&](const std::string& path, const std::string& otherwise) {
    return settings.has(path) ? name_of(parse_name<Effect>(settings.text(path), path)) : otherwise;
  };
  const std::string fallback = effect_at("default", "ask");
  result.defaults = Json::object({{"command", fallback},
                                  {"network", effect_at("capabilities.network", fallback)},
                                  {"file_write", effect_at("capabilities.fileWrite", fallback)},
                                  {"tool", fallback}});
  // Without a rule, an agent's write inside a writable workspace would go ahead with no decision at all.
  if (const std::string& writes = result.defaults["file_write"].text(); writes != "allow") {
    result.rules.push_back(Json::object({{"path", "."}, {"decision", writes}, {"reason", "capabilities.fileWrite"}}));
    result.notes.emplace_back(
        "capabilities.fileWrite covers the agent's file tools; to hold a command's writes too, use --sandbox "
        "read-only");
  }
  for (const Effect effect : {Effect::deny, Effect::ask, Effect::allow}) {
    const std::string setting = cat("commands.", name_of(effect));
    for (const std::string& pattern : settings.list(setting)) result.add_command_rule(setting, pattern, effect);
  }
  return result;
}

Imported import_by_kind(SettingsReader& settings, const ImportTarget& target) {
  if (settings.is_toml()) return import_codex(settings, target);
  if (has_any(settings,
              {"sandbox", "permissions", "permissionMode", "permission_bypass", "disallowedTools", "allowedTools",
               "additionalDirectories", "addDirs", "env", "cwd", "hooks", "model", "enabledPlugins", "statusLine"})) {
    return import_claude(settings, target);
  }
  if (has_any(settings, {"network", "filesystem"})) return import_sandbox_runtime(settings, target);
  if (has_any(settings, {"commands", "capabilities", "default"})) return import_tanstack(settings);
  throw Error("it has no setting that keepup knows",
              "give Codex's config.toml, Claude Code, Agent SDK or sandbox-runtime settings, or a TanStack policy");
}

}  // namespace

void Imported::put(const std::string& section, const std::string& key, Json value) {
  if (section.empty()) {
    profile.set(key, std::move(value));
  } else {
    profile.set(section, Json(profile[section]).set(key, std::move(value)));
  }
}

void Imported::append(const std::string& section, const std::string& key, const std::string& item) {
  Strings items = (section.empty() ? profile : profile[section])[key].strings();
  add_unique(items, item);
  put(section, key, items);
}

void Imported::add_variables(const std::string& setting, const Json::Members& variables) {
  for (const auto& [name, value] : variables) {
    if (is_variable_name(name)) {
      put("env", "set", Json(profile["env"]["set"]).set(name, value.plain()));
    } else {
      leave_out(cat(setting, '.', name), "that is not a variable's name");
    }
  }
}

void Imported::add_command_rule(const std::string& setting, const std::string& pattern, Effect effect) {
  const Strings words = split(pattern, ' ');
  const std::string subject = cat(setting, " '", pattern, "'");
  const std::size_t star = pattern.find('*');
  const bool has_syntax = pattern.find_first_of("'\"\\$`|&;<>()?\t\n") != std::string::npos;
  if (words.empty()) return leave_out(subject, "it is empty");
  Json rule = Json::object({{"command", words}, {"decision", name_of(effect)}});
  // Where the default is to deny, an `ask` opens something, as an `allow` does.
  if (effect == Effect::allow || (effect == Effect::ask && defaults["command"].text() == "deny")) {
    if (has_syntax || contains(words.front(), '/') || is_assignment(words.front()) ||
        (star != std::string::npos && star + 1 != pattern.size())) {
      return leave_out(subject, "no rule matches just those lines");
    }
    if (star == std::string::npos) rule.set("exact", true);
    return rules.push_back(rule);
  }
  Strings leading;
  for (const std::string& word : words) {
    const std::size_t end = word.find_first_of("*'\"\\$`|&;<>()\t\n");
    if (leading.empty() && is_assignment(word)) continue;
    if (end != 0) leading.push_back(end == std::string::npos ? word : cat(word.substr(0, end), '*'));
    if (end != std::string::npos) break;
  }
  if (leading.empty()) leading.emplace_back("*");
  if (has_syntax || (star != std::string::npos && star + 1 != pattern.size()))
    notes.push_back(cat("made broader: ", subject, " now covers all that starts '", join(leading, " "), "'"));
  rules.push_back(rule.set("command", leading));
}

Json Imported::document() const {
  Json policy = Json::object();
  if (!defaults.is_null()) policy.set("defaults", defaults);
  if (!rules.empty()) policy.set("rules", rules);
  if (is_policy) return policy;
  return policy.members().empty() ? profile : Json(profile).set("policy", policy);
}

Imported import_settings(const std::string& path, const ImportTarget& target) {
  SettingsReader settings(path);
  try {
    Imported result = import_by_kind(settings, target);
    for (const std::string& setting : settings.unread()) result.leave_out(setting, "keepup has no such setting");
    return result;
  } catch (const Error& error) {
    throw error.at(path);
  }
}

}  // namespace keepup
