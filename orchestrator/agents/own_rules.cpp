#include "agents/own_rules.h"

#include "agents/agent_settings.h"
#include "base/files.h"
#include "base/path.h"
#include "rules/command.h"

namespace keepup::agents {

Strings project_settings_folders(const Recipe& recipe, const Caller& caller) {
  const std::string& name = recipe.folders.front().path;
  Strings folders{child_of(caller.workspace, name)};
  for (std::string folder = caller.folder; is_beneath(folder, caller.workspace); folder = parent_of(folder))
    folders.push_back(child_of(folder, name));
  return folders;
}

std::vector<std::pair<std::string, Json>> settings_in_force(const Recipe& recipe, const Caller& caller) {
  Strings folders = project_settings_folders(recipe, caller);
  folders.push_back(recipe.hooked_folder(caller));
  std::vector<std::pair<std::string, Json>> found;
  for (const std::string& folder : folders) {
    for (const std::string& name : recipe.hook.permissions) {
      const std::string path = absolute_path(name, folder);
      if (const auto bytes = read_file(path)) found.emplace_back(path, parse_settings(*bytes, path));
    }
  }
  return found;
}

std::string covering_permission(const Json& permissions, const std::string& script) {
  if (permissions.list().empty()) return {};
  const std::vector<SimpleCommand> commands = commands_of({"sh", "-c", script});
  for (const Json& permission : permissions.list()) {
    const std::string& entry = permission.text();
    if (!entry.starts_with("Bash(") || !entry.ends_with(')')) continue;
    std::string pattern = entry.substr(5, entry.size() - 6);
    if (pattern.ends_with(":*")) pattern[pattern.size() - 2] = ' ';
    const std::string stem = pattern.ends_with(" *") ? pattern.substr(0, pattern.size() - 2) : pattern;
    const auto covers = [&](const Reading& reading) {
      return matches_any(std::array{pattern, stem}, join(reading.words, " "));
    };
    for (const SimpleCommand& command : commands) {
      if (command.unparsed ? glob_match(cat('*', stem, '*'), script)
                           : covers({command.words}) || std::ranges::any_of(readings_of(command.words), covers))
        return entry;
    }
  }
  return {};
}

OwnRule strictest_own_rule(const std::string& script, const Recipe& recipe, const Caller& caller) {
  const auto files = settings_in_force(recipe, caller);
  for (const char* decision : {"deny", "ask"}) {
    for (const auto& [path, settings] : files) {
      const std::string entry = covering_permission(settings["permissions"][decision], script);
      if (!entry.empty()) return {decision, cat(path, " has ", entry, " under permissions.", decision)};
    }
  }
  return {};
}

}  // namespace keepup::agents
