// A crossing is one attempt to get past a sandbox's fence: a connection, a write, a command, a tool call, a wider
// sandbox, or a use of a login. It is what rules match and the gate decides.
#pragma once

#include <array>
#include <map>
#include <string>

#include "base/names.h"
#include "base/shell.h"
#include "rules/host.h"

namespace keepup {

enum class CrossingKind { network, file_write, escalation, command, tool, request, push, sign };
inline constexpr std::array all_kinds{CrossingKind::network, CrossingKind::file_write, CrossingKind::escalation,
                                      CrossingKind::command, CrossingKind::tool,       CrossingKind::request,
                                      CrossingKind::push,    CrossingKind::sign};
constexpr std::array<std::string_view, 8> names_of(CrossingKind /*tag*/) {
  return {"network", "fileWrite", "escalation", "command", "tool", "request", "push", "sign"};
}
// The kinds of rules/login_crossings.h.
constexpr bool uses_login(CrossingKind kind) { return kind >= CrossingKind::request; }
constexpr bool needs_network(CrossingKind kind) {
  return kind == CrossingKind::network || kind == CrossingKind::request || kind == CrossingKind::push;
}
// How a kind is spelled in YAML.
inline std::string key_of(CrossingKind kind) { return kind == CrossingKind::file_write ? "file_write" : name_of(kind); }
Strings kind_keys();

// In order of strictness.
enum class Effect { allow, ask, deny };
constexpr std::array<std::string_view, 3> names_of(Effect /*tag*/) { return {"allow", "ask", "deny"}; }

using ToolArguments = std::map<std::string, std::string>;

struct Crossing {
  CrossingKind kind = CrossingKind::command;
  std::string target;
  // What a person is shown.
  std::string tool;
  Strings args;
  // What rules see, by kind; paths and escalations are matched by their target.
  Endpoint endpoint;
  std::string path;    // of a request, or of the repository that is pushed to
  std::string action;  // a request's method, or the ref that is pushed
  SimpleCommand command;
  ToolArguments tool_arguments;
  Strings quoted;  // `target` ends with these words, quoted for a shell

  // What an answer is given for.
  std::string id() const;
};

Crossing network_crossing(const Endpoint& endpoint);
Crossing write_crossing(const std::string& path);
// Git replaces its config file by a rename. This turns that write into a crossing about one setting that it changes.
Crossing setting_crossing(Crossing rename, const std::string& key, const std::string& value);
// The file in a write's target, without any setting that `setting_crossing` added.
std::string written_path(const std::string& target, const Strings& args);
Crossing escalation_crossing(const std::string& target);
Crossing command_crossing(SimpleCommand command);
Crossing tool_crossing(const std::string& name, ToolArguments arguments);
// From "name=value" words.
ToolArguments parse_tool_arguments(const Strings& words);

}  // namespace keepup
