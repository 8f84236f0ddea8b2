#pragma once

#include <array>
#include <map>
#include <string>

#include "base/json.h"
#include "base/names.h"
#include "rules/host.h"
#include "rules/shell.h"

namespace keepup {

enum class Kind { network, file_write, escalation, command, tool };
inline constexpr std::array all_kinds{Kind::network, Kind::file_write, Kind::escalation, Kind::command, Kind::tool};
constexpr std::array<std::string_view, 5> names_of(Kind /*tag*/) {
  return {"network", "fileWrite", "escalation", "command", "tool"};
}
// How a kind is spelled in YAML.
inline std::string key_of(Kind kind) { return kind == Kind::file_write ? "file_write" : name_of(kind); }
Strings kind_keys();

// In order of strictness.
enum class Decision { allow, ask, deny };
constexpr std::array<std::string_view, 3> names_of(Decision /*tag*/) { return {"allow", "ask", "deny"}; }

using ToolArguments = std::map<std::string, std::string>;

// One attempt to cross the fence.
struct Crossing {
  Kind kind = Kind::command;
  std::string target;
  // What a person is shown.
  std::string tool;
  Strings args;
  // What rules see, by kind; paths and escalations are matched by their target.
  Endpoint endpoint;
  SimpleCommand command;
  ToolArguments tool_arguments;
  Strings quoted;  // `target` ends with these words, quoted for a shell

  std::string id() const { return cat("keepup:", name_of(kind), ':', target); }
};

Crossing network_crossing(const Endpoint& endpoint);
Crossing write_crossing(const std::string& path);
// Narrows the rename of a git configuration file into place to one setting that it changes.
Crossing setting_crossing(Crossing rename, const std::string& key, const std::string& value);
// The file that a write's target is about, with or without such a setting.
std::string written_path(const std::string& target, const Strings& args);
Crossing escalation_crossing(const std::string& target);
Crossing command_crossing(SimpleCommand command);
Crossing tool_crossing(const std::string& name, ToolArguments arguments);
// From "name=value" words.
ToolArguments parse_tool_arguments(const Strings& words);

}  // namespace keepup
