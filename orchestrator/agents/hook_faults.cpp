#include "agents/hook_faults.h"

#include <unistd.h>

#include "agents/hook_entries.h"
#include "agents/hook_install.h"
#include "agents/own_rules.h"
#include "base/files.h"
#include "base/path.h"
#include "base/shell.h"

namespace keepup::agents {
namespace {

HookFault find_codex_fault(const Recipe& recipe, const Caller& caller) {
  const std::string own = recipe.hooked_folder(caller);
  const std::string folder = parent_of(child_of(own, recipe.hook.rules));
  for (const std::string& name : best_effort::list_folder(folder)) {
    const std::string rules = replace_all(best_effort::read_file(child_of(folder, name)), "'", "\"");
    if (has_text(rules, "\"forbidden\"") || has_text(rules, "\"prompt\""))
      return {false,
              cat("the 'forbidden' and 'prompt' rules in ", child_of(folder, name), " do not see wrapped commands"),
              "move them to keepup's policy.yaml, as deny and ask rules"};
  }
  // Codex notes there the hooks that its user has trusted.
  if (has_text(best_effort::read_file(child_of(own, "config.toml")), "hooks.json:pre_tool_use")) return {};
  return {false, cat(recipe.description, " has not been told to trust the hook"), recipe.hook.after_install};
}

}  // namespace

HookFault find_hook_fault(const Recipe& recipe, const Caller& caller) {
  const std::string path = hook_settings_file(recipe, caller);
  const Json settings = read_hook_settings(path);
  const std::string again = cat("keepup hook install --agent ", recipe.name);
  for (const std::string& command : own_hook_commands(settings)) {
    const auto commands = split_script(command).value_or(std::vector<SimpleCommand>{});
    const std::string program =
        commands.empty() || commands.front().words.empty() ? command : commands.front().words.front();
    if (!program.starts_with('/'))
      return {false, cat(path, " finds keepup on PATH; if it is not found, every call goes through"), again};
    if (access(program.c_str(), X_OK) != 0) return {true, cat(path, " runs ", program, ", which is not there"), again};
  }
  for (const auto& [file, in_force] : settings_in_force(recipe, caller)) {
    if (in_force["disableAllHooks"].boolean())
      return {true, cat(file, " has disableAllHooks, so nothing is fenced"), "remove that setting"};
  }
  for (const std::string& name : recipe.hook.switch_on) {
    if (!settings[name].boolean())
      return {false, cat(path, " lacks ", name, ", so some commands pass the hook"), again};
  }
  return recipe.hook.rules.empty() ? HookFault{} : find_codex_fault(recipe, caller);
}

}  // namespace keepup::agents
