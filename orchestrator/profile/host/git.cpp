#include "profile/host/git.h"

#include "base/digest.h"
#include "base/path.h"
#include "base/scope_exit.h"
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

// A git before 2.45 refuses a repository whose refs are in a reftable, though it can read the index and the objects.
// The user may have a newer one than the system, so such a repository is then shown to git without its refs.
std::optional<Captured> run_git_in(const std::string& work_tree, const std::string& git_folder,
                                   const Strings& arguments, const std::string& input = {},
                                   Environment environment = {}) {
  environment.insert({{"GIT_DIR", git_folder}, {"GIT_WORK_TREE", work_tree}});
  auto result = run_git(arguments, environment, work_tree, input);
  if (!result || result->status == 0 || !has_text(result->err, "refstorage")) return result;
  const std::string common =
      absolute_path(cat("./", trim(read_file(child_of(git_folder, "commondir")).value_or(""))), git_folder);
  const std::string plain = cat("/tmp/keepup-git-", random_hex(8));
  const ScopeExit remove([&] { remove_tree(plain); });
  make_folders(child_of(plain, "refs"), 0700);
  const bool is_sha256 =
      git_setting(read_file(child_of(common, "config")).value_or(""), "extensions.objectformat") == "sha256";
  if (is_sha256)
    write_file(child_of(plain, "config"), "[core]\nrepositoryformatversion=1\n[extensions]\nobjectformat=sha256\n",
               0600);
  environment.insert({{"GIT_COMMON_DIR", plain}, {"GIT_OBJECT_DIRECTORY", child_of(common, "objects")}});
  return run_git(arguments, environment, work_tree, input);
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

std::string pointer_of(const std::string& git_folder) {
  const std::string linked = read_file(child_of(git_folder, "gitdir")).value_or("");
  if (!linked.empty()) return pointed_at(linked, git_folder);
  const std::string tree = pointed_at(git_setting(config_of(git_folder), "core.worktree"), git_folder);
  return tree.empty() ? "" : child_of(tree, ".git");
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

std::vector<GitSetting> git_settings_of(const std::string& text, const std::string& file) {
  static FileMemo<std::vector<GitSetting>> memo;
  return memo.get(sha256_hex(text), {}, [&] {
    auto listed = run_git({"config", "-z", "--no-includes", "--file", "-", "--list"}, {}, "/", text);
    if (!listed) return parse_git_config(text).value_or(std::vector<GitSetting>{});
    std::vector<GitSetting> settings;
    for (const std::string& entry : split(output_about(file, std::move(listed)), '\0')) {
      const std::size_t end = entry.find('\n');
      settings.push_back({entry.substr(0, end), end == std::string::npos ? "true" : entry.substr(end + 1)});
    }
    return settings;
  });
}

std::vector<GitSetting> git_settings_in(const std::string& file) {
  if (!exists(file)) return {};
  static FileMemo<std::vector<GitSetting>> memo;
  // Git would wait for ever on a FIFO, which `read_file` refuses.
  return memo.get(file, {file}, [&] { return git_settings_of(read_file(file).value_or(""), file); });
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

bool holds_a_commit(const std::string& objects, const Strings& commits, const std::string& work_tree,
                    const GitLayout& layout) {
  const auto found = run_git_in(work_tree, layout.own, {"cat-file", "--batch-check=%(objecttype)"},
                                cat(join(commits, "\n"), '\n'), {{"GIT_OBJECT_DIRECTORY", objects}});
  return contains(split(output_or_nothing(found), '\n'), "commit");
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

Strings users_git_files(const Site& site) {
  const auto given = [&](const char* name, const Strings& otherwise) {
    return site.environment.contains(name) ? Strings{absolute_path(site.environment.at(name), site.folder)} : otherwise;
  };
  const bool skips_system = !contains(std::array{"", "0", "false"}, variable(site.environment, "GIT_CONFIG_NOSYSTEM"));
  Strings files = skips_system ? Strings{} : given("GIT_CONFIG_SYSTEM", {"/etc/gitconfig"});
  std::ranges::move(given("GIT_CONFIG_GLOBAL", {child_of(parent_of(site.folders.config), "git/config"),
                                                child_of(site.folders.home, ".gitconfig")}),
                    std::back_inserter(files));
  return files;
}

std::vector<GitSetting> git_settings_from(const Environment& environment) {
  std::vector<GitSetting> settings;
  const std::int64_t count = parse_integer(variable(environment, "GIT_CONFIG_COUNT")).value_or(0);
  for (std::int64_t i = 0; i < count && environment.contains(cat("GIT_CONFIG_KEY_", i)); ++i) {
    std::string key = environment.at(cat("GIT_CONFIG_KEY_", i));
    const std::size_t first = key.find('.');
    const std::size_t last = key.rfind('.');
    if (first == std::string::npos) continue;
    // Only a subsection keeps its case.
    key = cat(lower(key.substr(0, first)), key.substr(first, last - first), lower(key.substr(last)));
    settings.push_back({key, variable(environment, cat("GIT_CONFIG_VALUE_", i))});
  }
  return settings;
}

}  // namespace keepup
