#include "profile/host/git.h"

#include "base/path.h"
#include "base/subprocess.h"
#include "profile/host/memo.h"

namespace keepup {
namespace {

// Nothing on a machine without git.
std::optional<Captured> run_git(Strings arguments, Environment environment, const std::string& folder,
                                const std::string& input = {}) {
  const std::string git = find_system_program("git");
  if (git.empty()) return std::nullopt;
  environment["GIT_ALLOW_PROTOCOL"] = "none";
  environment["GIT_NO_REPLACE_OBJECTS"] = "1";
  arguments.insert(arguments.begin(), {git, "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"});
  return capture({.argv = arguments, .environment = environment, .folder = folder, .input = input});
}

std::optional<Captured> run_git_in(const std::string& work_tree, const std::string& git_folder, Strings arguments,
                                   const std::string& input = {}) {
  return run_git(std::move(arguments), {{"GIT_DIR", git_folder}, {"GIT_WORK_TREE", work_tree}}, work_tree, input);
}

std::string output_or_nothing(std::optional<Captured> result) {
  return result && result->status == 0 ? std::move(result->out) : "";
}

std::string output_about(const std::string& file, std::optional<Captured> result) {
  if (!result || result->status == 0) return output_or_nothing(std::move(result));
  const std::string_view said = trim(result->err);
  throw Error(cat("git cannot read ", file, ": ", said.empty() ? "it gave no answer" : said.substr(0, said.find('\n'))),
              "repair or remove the file");
}

// Each line is a mode, an object, a stage, a tab and a path.
Strings index_lines(const std::string& work_tree, const std::string& git_folder, const Strings& pathspecs) {
  Strings arguments{"ls-files", "-z", "--stage", "--"};
  arguments.insert(arguments.end(), pathspecs.begin(), pathspecs.end());
  return split(output_about(child_of(git_folder, "index"), run_git_in(work_tree, git_folder, arguments)), '\0');
}

std::string path_in(const std::string& index_line, const std::string& work_tree) {
  return absolute_path(index_line.substr(index_line.find('\t') + 1), work_tree);
}

Environment config_variables(const Site& site) {
  Environment environment;
  for (const char* name : {"HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"}) {
    if (site.environment.contains(name)) environment[name] = site.environment.at(name);
  }
  return environment;
}

std::string pointed_at(std::string_view pointer, const std::string& base) {
  const std::string_view text = trim(pointer);
  const std::string path = text.starts_with('/') ? std::string(text) : child_of(base, text);
  return text.empty() || is_out_of_reach(path) ? "" : real_path(path).value_or("");
}

std::string config_of(const std::string& git_folder) { return read_file(child_of(git_folder, "config")).value_or(""); }

// The `.git` file that a linked worktree's or submodule's git folder says belongs to it.
std::string pointer_of(const std::string& git_folder) {
  const std::string linked = read_file(child_of(git_folder, "gitdir")).value_or("");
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
    const std::string pointer = pointer_of(folder);
    if (pointer.empty()) continue;
    layout.pointers.push_back(pointer);
    layout.work_trees[folder] = parent_of(pointer);
  }
}

void add_git_folder(GitLayout& layout, const std::string& folder) {
  layout.git_folders.push_back(folder);
  for (const char* nest : {"worktrees", "modules"}) search_git_folders(layout, child_of(folder, nest));
}

}  // namespace

std::string git_folder_behind(const std::string& dot_git) {
  if (is_folder(dot_git)) return real_path(dot_git).value_or("");
  const std::string content = read_file(dot_git).value_or("");
  return content.starts_with("gitdir:") ? pointed_at(content.substr(7), parent_of(dot_git)) : "";
}

GitLayout git_layout(const std::string& work_tree) {
  const std::string dot_git = child_of(work_tree, ".git");
  const FileInfo info = file_info(dot_git).value_or(FileInfo{});
  GitLayout layout;
  if (info.is_folder()) {
    layout.own = layout.common = dot_git;
  } else if (info.is_regular()) {
    // Anyone who can write the workspace can write this file, so it is followed only if the other end points back.
    const std::string target = git_folder_behind(dot_git);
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
  if (base_name(layout.common) == ".git") layout.work_trees[layout.common] = parent_of(layout.common);
  layout.work_trees[layout.own] = work_tree;
  return layout;
}

std::vector<GitSetting> git_settings_in(const std::string& file) {
  if (!exists(file)) return {};
  static FileMemo<std::vector<GitSetting>> memo;
  return memo.get(file, {file}, [&] {
    // Git would wait for ever on a FIFO, which this refuses.
    const std::string text = read_file(file).value_or("");
    auto listed = run_git({"config", "-z", "--no-includes", "--file", "-", "--list"}, {}, "/", text);
    if (!listed) return parse_git_config(text).value_or(std::vector<GitSetting>{});
    std::vector<GitSetting> settings;
    for (const std::string& entry : split(output_about(file, std::move(listed)), '\0')) {
      const std::size_t end = entry.find('\n');
      if (end != std::string::npos) settings.push_back({entry.substr(0, end), entry.substr(end + 1)});
    }
    return settings;
  });
}

GitIndex tracked_files(const std::string& work_tree, const GitLayout& layout, const Strings& paths) {
  constexpr std::size_t most_pathspecs = 200;
  if (layout.own.empty() || paths.empty()) return {};
  static FileMemo<GitIndex> memo;
  return memo.get(cat(work_tree, '\n', join(paths, "\n")), {child_of(layout.own, "index")}, [&] {
    Strings pathspecs;
    for (const std::string& path : paths)
      pathspecs.push_back(cat(path.ends_with('*') ? ":(glob)" : ":(literal)", relative_to(path, work_tree)));
    // Git tries each pathspec on each entry, so past a point it is quicker to take them all and choose here.
    const bool takes_all = paths.size() > most_pathspecs;
    const std::set<std::string> wanted(paths.begin(), paths.end());
    const auto is_wanted = [&](const std::string& path) {
      return is_under_any(path, wanted) || (paths.back().ends_with('*') && glob_match(paths.back(), path));
    };
    GitIndex index;
    for (const std::string& line : index_lines(work_tree, layout.own, takes_all ? Strings{} : pathspecs)) {
      const std::string path = path_in(line, work_tree);
      if (!takes_all || is_wanted(path)) index[path] = split(line, ' ').at(1);
    }
    return index;
  });
}

Strings gitlinks(const std::string& work_tree, const std::string& git_folder) {
  const std::string index = child_of(git_folder, "index");
  if (git_folder.empty() || !exists(index)) return {};
  static FileMemo<Strings> memo;
  return memo.get(work_tree, {index}, [&] {
    Strings paths;
    for (const std::string& line : index_lines(work_tree, git_folder, {})) {
      if (line.starts_with("160000 ")) paths.push_back(path_in(line, work_tree));
    }
    return paths;
  });
}

Strings branch_tips(const std::string& work_tree, const GitLayout& layout) {
  if (layout.own.empty()) return {};
  Strings tips = split(output_or_nothing(run_git_in(work_tree, layout.own,
                                                    {"for-each-ref", "--count=1000", "--format=%(objectname)",
                                                     "refs/heads", "refs/remotes", "refs/tags"})),
                       '\n');
  drop_repeats(tips);
  return tips;
}

bool is_in_commits(const Strings& commits, const std::string& path, const std::string& object,
                   const std::string& work_tree, const GitLayout& layout) {
  if (commits.empty() || contains(path, '\n')) return false;
  std::string names;
  for (const std::string& commit : commits) names += cat(commit, ':', relative_to(path, work_tree), '\n');
  const auto found = run_git_in(work_tree, layout.own, {"cat-file", "--batch-check=%(objectname)"}, names);
  return contains(split(output_or_nothing(found), '\n'), object);
}

std::string git_object_of(const std::string& path, const std::string& work_tree, const GitLayout& layout) {
  static FileMemo<std::string> memo;
  return memo.get(path, {path}, [&] {
    return std::string(
        trim(output_or_nothing(run_git_in(work_tree, layout.own, {"hash-object", "--no-filters", "--", path}))));
  });
}

std::string first_commit(const std::string& work_tree, const GitLayout& layout) {
  if (layout.own.empty() || exists(child_of(layout.common, "shallow"))) return {};
  static FileMemo<std::string> memo;
  return memo.get(work_tree, {layout.own}, [&] {
    return std::string(trim(output_or_nothing(
        run_git_in(work_tree, layout.own, {"rev-list", "--first-parent", "--max-parents=0", "HEAD", "--"}))));
  });
}

std::string git_signing_key(const Site& site) {
  return std::string(
      trim(output_or_nothing(run_git({"config", "--get", "user.signingkey"}, config_variables(site), site.workspace))));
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
    const Strings words = split(output_or_nothing(run_git({"config", "-z", "--show-scope", "--get-regexp", wanted},
                                                          environment, site.workspace)),
                                '\0');
    std::map<std::string, std::string> settings;
    for (std::size_t i = 0; i + 1 < words.size(); i += 2) {
      const std::size_t end = words[i + 1].find('\n');
      if (words[i] == "global" || words[i] == "system")
        settings[words[i + 1].substr(0, end)] = words[i + 1].substr(end + 1);
    }
    return settings;
  })};
  const auto excludes = preferences.settings.extract("core.excludesfile");
  preferences.ignore = best_effort::read_file(
      excludes ? expand_path(excludes.mapped(), site.folders.home, site.folders.home) : child_of(folder, "ignore"));
  return preferences;
}

}  // namespace keepup
