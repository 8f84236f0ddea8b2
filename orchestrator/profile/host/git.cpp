#include "profile/host/git.h"

#include "base/path.h"
#include "base/subprocess.h"
#include "profile/host/memo.h"
#include "rules/git_files.h"

namespace keepup {
namespace {

std::string run_git(Strings arguments, Environment environment, const std::string& folder) {
  const std::string git = find_system_program("git");
  if (git.empty()) return {};
  environment["GIT_ALLOW_PROTOCOL"] = "none";
  environment["GIT_LITERAL_PATHSPECS"] = "1";
  environment["GIT_NO_REPLACE_OBJECTS"] = "1";
  arguments.insert(arguments.begin(), {git, "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"});
  const Captured result = capture({.argv = arguments, .environment = environment, .folder = folder});
  return result.status == 0 ? result.out : "";
}

std::string run_git_in(const std::string& work_tree, const GitLayout& layout, Strings arguments) {
  return run_git(std::move(arguments), {{"GIT_DIR", layout.own}, {"GIT_WORK_TREE", work_tree}}, work_tree);
}

Environment config_variables(const Site& site) {
  Environment environment;
  for (const char* name : {"HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"}) {
    if (site.environment.contains(name)) environment[name] = site.environment.at(name);
  }
  return environment;
}

std::string pointed_at(std::string_view pointer, const std::string& base) {
  const std::string_view path = trim(pointer);
  return path.empty() ? "" : real_path(path.starts_with('/') ? std::string(path) : child_of(base, path)).value_or("");
}

std::string config_of(const std::string& git_folder) { return read_file_or_empty(child_of(git_folder, "config")); }

// The `.git` file that a linked worktree's or submodule's git folder says belongs to it.
std::string pointer_of(const std::string& git_folder) {
  const std::string linked = read_file_or_empty(child_of(git_folder, "gitdir"));
  if (!linked.empty()) return pointed_at(linked, git_folder);
  const std::string tree = pointed_at(git_setting(config_of(git_folder), "core.worktree"), git_folder);
  return tree.empty() ? "" : child_of(tree, ".git");
}

void add_git_folder(GitLayout& layout, const std::string& folder);

// A submodule's name may have slashes, so its git folder can be several levels down.
void search_git_folders(GitLayout& layout, const std::string& parent) {
  for (const std::string& name : list_folder(parent)) {
    const std::string folder = child_of(parent, name);
    if (!file_info(folder).value_or(FileInfo{}).is_folder()) continue;
    if (!exists(child_of(folder, "HEAD"))) {
      search_git_folders(layout, folder);
      continue;
    }
    add_git_folder(layout, folder);
    if (std::string pointer = pointer_of(folder); !pointer.empty()) layout.pointers.push_back(std::move(pointer));
  }
}

void add_git_folder(GitLayout& layout, const std::string& folder) {
  layout.git_folders.push_back(folder);
  for (const char* nest : {"worktrees", "modules"}) search_git_folders(layout, child_of(folder, nest));
}

}  // namespace

GitLayout git_layout(const std::string& work_tree) {
  const std::string dot_git = child_of(work_tree, ".git");
  const FileInfo info = file_info(dot_git).value_or(FileInfo{});
  GitLayout layout;
  if (info.is_folder()) {
    layout.own = layout.common = dot_git;
  } else if (info.is_regular()) {
    // Anyone who can write the workspace can write this file, so it is followed only if the other end points back.
    const std::string content = read_file_or_empty(dot_git);
    const std::string target = content.starts_with("gitdir:") ? pointed_at(content.substr(7), work_tree) : "";
    if (target.empty() || is_within(target, work_tree) || pointer_of(target) != dot_git) {
      layout.problem = cat(dot_git, " names a git folder that does not name it back, so that folder is not mounted");
      return layout;
    }
    layout.own = target;
    const bool linked = base_name(parent_of(target)) == "worktrees" && exists(child_of(target, "commondir"));
    layout.common = linked ? parent_of(parent_of(target)) : target;
  } else {
    return layout;
  }
  add_git_folder(layout, layout.common);
  const std::string hooks = git_setting(config_of(layout.common), "core.hookspath");
  if (!hooks.empty()) layout.hooks = absolute_path(hooks, work_tree);
  return layout;
}

GitIndex tracked_files(const std::string& work_tree, const GitLayout& layout, const Strings& paths) {
  if (layout.own.empty()) return {};
  Strings arguments{"ls-files", "-z", "--stage", "--"};
  for (const std::string& path : paths) arguments.push_back(relative_to(path, work_tree));
  const auto list = [&] {
    GitIndex index;
    for (const std::string& line : split(run_git_in(work_tree, layout, arguments), '\0')) {
      const Strings fields = split(line.substr(0, line.find('\t')), ' ');
      if (fields.size() == 3)
        index[child_of(work_tree, line.substr(line.find('\t') + 1))] = {fields[1], fields[0] == "160000"};
    }
    return index;
  };
  static FileMemo<GitIndex> memo;
  return paths.empty() ? list() : memo.get(join(paths, "\n"), {child_of(layout.own, "index")}, list);
}

std::string git_object_of(const std::string& path, const std::string& work_tree, const GitLayout& layout) {
  return std::string(trim(run_git_in(work_tree, layout, {"hash-object", "--no-filters", "--", path})));
}

std::string first_commit(const std::string& work_tree, const GitLayout& layout) {
  if (layout.own.empty() || exists(child_of(layout.common, "shallow"))) return {};
  static FileMemo<std::string> memo;
  return memo.get(work_tree, {layout.own}, [&] {
    return std::string(
        trim(run_git_in(work_tree, layout, {"rev-list", "--first-parent", "--max-parents=0", "HEAD", "--"})));
  });
}

std::string git_signing_key(const Site& site) {
  return std::string(trim(run_git({"config", "--get", "user.signingkey"}, config_variables(site), site.workspace)));
}

GitPreferences git_preferences(const Site& site) {
  const Environment environment = config_variables(site);
  const std::string folder = child_of(parent_of(site.folders.config), "git");
  const Strings files{child_of(site.folders.home, ".gitconfig"), child_of(folder, "config"), "/etc/gitconfig",
                      variable(environment, "GIT_CONFIG_GLOBAL")};
  static FileMemo<std::map<std::string, std::string>> memo;
  GitPreferences preferences{memo.get(cat(site.workspace, '\n', join(files, "\n")), files, [&] {
    const char* wanted =
        R"(^(user\.(name|email)|init\.defaultbranch|pull\.(rebase|ff)|core\.(autocrlf|excludesfile))$)";
    const Strings words =
        split(run_git({"config", "-z", "--show-scope", "--get-regexp", wanted}, environment, site.workspace), '\0');
    std::map<std::string, std::string> settings;
    for (std::size_t i = 0; i + 1 < words.size(); i += 2) {
      const std::size_t end = words[i + 1].find('\n');
      if (words[i] == "global" || words[i] == "system")
        settings[words[i + 1].substr(0, end)] = words[i + 1].substr(end + 1);
    }
    return settings;
  })};
  const auto excludes = preferences.settings.extract("core.excludesfile");
  preferences.ignore = read_file_or_empty(
      excludes ? expand_path(excludes.mapped(), site.folders.home, site.folders.home) : child_of(folder, "ignore"));
  return preferences;
}

}  // namespace keepup
