#include "agents/hook_install.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "agents/agent_settings.h"
#include "agents/hook.h"
#include "agents/hook_entries.h"
#include "base/files.h"
#include "base/path.h"
#include "base/random.h"
#include "base/scope_exit.h"

namespace keepup::agents {
namespace {

// A symlink to a repository of dotfiles stays a symlink, and the file keeps its mode. True if it had other content.
bool save_users_file(const std::string& named, const std::string& content) {
  const std::string path = follow_links(named);
  if (read_file(path) == content) return false;
  make_folders(parent_of(path), 0700);
  const std::string next = cat(path, ".keepup-", random_hex(4));
  const ScopeExit tidy([&] { unlink(next.c_str()); });
  write_file(next, content, 0600);
  const auto old = file_info(path);
  const bool has_old_mode = !old || (chmod(next.c_str(), old->mode & 0777U) == 0 &&
                                     (geteuid() != 0 || chown(next.c_str(), old->owner, old->group) == 0));
  if (!has_old_mode || std::rename(next.c_str(), path.c_str()) != 0)
    throw system_error(cat("cannot write ", path), "make it writable");
  return true;
}

bool save_hook_settings(const std::string& path, const Json& before, const Json& after) {
  return before.dump() != after.dump() && save_users_file(path, cat(after.dump(2), '\n'));
}

std::string rules_file(const Recipe& recipe, const Caller& caller) {
  return child_of(recipe.hooked_folder(caller), recipe.hook.rules);
}

}  // namespace

std::string hook_settings_file(const Recipe& recipe, const Caller& caller) {
  if (recipe.hook.settings.empty())
    throw Error(cat("keepup has no hook for ", recipe.description),
                cat("run it inside the fence instead: keepup agent ", recipe.name));
  return child_of(recipe.hooked_folder(caller), recipe.hook.settings);
}

Json read_hook_settings(const std::string& path) {
  return parse_settings(read_file(path).value_or(""), path, Json::Comments::refused);
}

Strings install_hook(const Recipe& recipe, const Caller& caller, const Strings& flags, Duration wait) {
  const std::string path = hook_settings_file(recipe, caller);
  const std::string program = child_of(programs_folder(), "keepup");
  Strings words{program, "hook", "--agent", recipe.name};
  append_all(words, flags);
  const Json before = read_hook_settings(path);
  Json after;
  try {
    // An agent goes on with a call whose hook times out, so the hook has to give up first.
    after = with_own_hooks(before, portable_line(words), wait + 2 * installed_hook_patience, recipe.hook.switch_on);
  } catch (const Error& error) {
    throw error.at(path);
  }
  Strings changed;
  if (save_hook_settings(path, before, after)) changed.push_back(path);
  const std::string rule =
      cat("# Written by `keepup hook install`. These commands leave this agent's sandbox to run in keepup's.\n",
          "prefix_rule(pattern = ", Json(Strings{program, "hook", "run"}).dump(), ", decision = \"allow\")\n");
  if (!recipe.hook.rules.empty() && save_users_file(rules_file(recipe, caller), rule))
    changed.push_back(rules_file(recipe, caller));
  return changed;
}

Strings uninstall_hook(const Recipe& recipe, const Caller& caller) {
  const std::string path = hook_settings_file(recipe, caller);
  const Json before = read_hook_settings(path);
  Strings changed;
  if (save_hook_settings(path, before, without_own_hooks(before))) changed.push_back(path);
  if (!recipe.hook.rules.empty() && unlink(rules_file(recipe, caller).c_str()) == 0)
    changed.push_back(rules_file(recipe, caller));
  return changed;
}

}  // namespace keepup::agents
