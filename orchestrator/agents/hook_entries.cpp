#include "agents/hook_entries.h"

#include "base/error.h"
#include "rules/tool_effects.h"

namespace keepup::agents {
namespace {

// A shell comment on the hook's line names the settings that came with it, and go with it.
constexpr std::string_view switches_remark = " # also set: ";

bool is_own_hook(const Json& hook) {
  return matches_any(std::array{"keepup hook*", "*/keepup hook*", "*/keepup' hook*", "*/keepup\" hook*"},
                     hook["command"].text());
}

Json::List without_own_groups(const Json::List& groups) {
  Json::List kept;
  for (const Json& group : groups) {
    Json::List hooks = group["hooks"].list();
    if (std::erase_if(hooks, is_own_hook) == 0) {
      kept.push_back(group);
    } else if (!hooks.empty()) {
      kept.push_back(Json(group).set("hooks", std::move(hooks)));
    }
  }
  return kept;
}

}  // namespace

Json without_own_hooks(Json settings) {
  for (const std::string& command : own_hook_commands(settings)) {
    const std::size_t remark = command.rfind(switches_remark);
    for (const std::string& name :
         remark == std::string::npos ? Strings{} : split(command.substr(remark + switches_remark.size()), ' '))
      settings.erase(name);
  }
  Json events = settings["hooks"];
  bool has_emptied = false;
  for (const auto& [event, groups] : settings["hooks"].members()) {
    if (groups.list().empty()) continue;
    Json::List kept = without_own_groups(groups.list());
    has_emptied |= kept.empty();
    kept.empty() ? events.erase(event) : events.set(event, std::move(kept));
  }
  if (!events.is_object()) return settings;
  return has_emptied && events.members().empty() ? settings.erase("hooks") : settings.set("hooks", std::move(events));
}

Json with_own_hooks(const Json& settings, const std::string& command, Duration timeout, const Strings& switch_on) {
  const Json users = without_own_hooks(settings);
  Strings switches = switch_on;
  std::erase_if(switches, [&](const std::string& name) { return users[name].boolean(); });
  Json events = users["hooks"];
  if (!events.is_null() && !events.is_object()) throw Error("'hooks' is not an object", "repair the file");
  for (const std::string event : {"PreToolUse", "PostToolUse", "SessionStart", "SessionEnd"}) {
    if (!events[event].is_null() && !events[event].is_list())
      throw Error(cat("'hooks.", event, "' is not a list"), "repair the file");
    Json hook = Json::object({{"type", "command"}, {"command", command}});
    // Any status but 2 lets the call through, that of a program which has been moved too.
    if (event == "PreToolUse")
      hook.set("command", cat(command, " || exit 2", switches.empty() ? "" : switches_remark, join(switches, " ")))
          .set("timeout", std::chrono::ceil<std::chrono::seconds>(timeout).count());
    Json group = Json::object();
    if (event == "PostToolUse") group.set("matcher", join(writing_tools(), "|"));
    Json::List groups = events[event].list();
    groups.push_back(group.set("hooks", Json::List{hook}));
    events.set(event, std::move(groups));
  }
  Json hooked = Json(settings).set("hooks", std::move(events));
  for (const std::string& name : switches) hooked.set(name, true);
  return hooked;
}

Strings own_hook_commands(const Json& settings) {
  Strings commands;
  for (const Json& group : settings["hooks"]["PreToolUse"].list()) {
    for (const Json& hook : group["hooks"].list()) {
      if (is_own_hook(hook)) commands.push_back(hook["command"].text());
    }
  }
  return commands;
}

}  // namespace keepup::agents
