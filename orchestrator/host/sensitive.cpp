#include "host/sensitive.h"

#include "base/files.h"
#include "base/path.h"
#include "digest/digest.h"
#include "digest/state_names.h"
#include "git/index_watch.h"
#include "git/obeyed.h"
#include "git/objects.h"
#include "host/deep_search.h"
#include "rules/protected_names.h"

namespace keepup {
namespace {

bool holds_tracked(const GitIndex& index, const std::string& folder) {
  const auto next = index.lower_bound(cat(folder, '/'));
  return next != index.end() && is_within(next->first, folder);
}

void add_untracked(Strings& paths, const std::string& path, const GitIndex& index) {
  // Each path costs a mount, and a sandbox can make any number of files. Past this many, the whole folder is protected.
  constexpr std::size_t most_in_a_folder = 500;
  if (index.contains(path)) return;
  if (!holds_tracked(index, path) || !file_info(path).value_or(FileInfo{}).is_folder()) return paths.push_back(path);
  const std::size_t before = paths.size();
  for (const std::string& name : list_folder(path)) add_untracked(paths, child_of(path, name), index);
  if (paths.size() - before <= most_in_a_folder) return;
  paths.resize(before);
  paths.push_back(path);
}

// A folder that the user cannot enter is closed to the command too, so nothing in it needs hiding.
void expand_glob(Strings& found, const std::string& folder, const Strings& parts, std::size_t next) {
  if (next == parts.size()) {
    if (best_effort::exists(folder) || (!is_out_of_reach(folder) && exists(folder))) found.push_back(folder);
    return;
  }
  if (parts[next].find_first_of("*?") == std::string::npos)
    return expand_glob(found, child_of(folder, parts[next]), parts, next + 1);
  if (is_out_of_reach(child_of(folder, parts[next]))) return;
  for (const std::string& name : list_folder(folder)) {
    if (glob_match(parts[next], name)) expand_glob(found, child_of(folder, name), parts, next + 1);
  }
}

Strings root_dotenv_files(const std::string& workspace) {
  return search_folders(workspace, {"the root's .env files", [](const std::string& path, bool /*is_folder*/) {
                                      return is_dotenv_name(base_name(path)) ? Finding::match : Finding::nothing;
                                    }});
}

// Those in node_modules came with a package.
Strings all_dotenv_files(const std::string& workspace) {
  return search_folders(workspace,
                        {".env files", [&](const std::string& path, bool is_folder) {
                           const std::string name = base_name(path);
                           if (is_folder)
                             return name == ".git" || name == "node_modules" ? Finding::nothing : Finding::folder;
                           return is_dotenv_name(name) && (parent_of(path) == workspace || !is_dotenv_template(name))
                                      ? Finding::match
                                      : Finding::nothing;
                         }});
}

std::string hidden_marker(const std::string& path, const Caller& caller) {
  return cat(project_folder(caller), "/hidden/",
             parent_of(path) == caller.workspace ? base_name(path) : sha256_hex(relative_to(path, caller.workspace)));
}

// The .env files to hide. Also fills `tracked` with those that git's index has.
Strings secret_dotenv_files(Strings paths, const Caller& caller, const GitLayout& git, GitIndex& tracked) {
  if (paths.empty()) return paths;
  const GitIndex trusted = trusted_index(caller.workspace, git, {}, caller);
  try {
    tracked = tracked_files(caller.workspace, git, paths);
  } catch (const Error&) {
    return paths;
  }
  std::erase_if(paths, [&](const std::string& path) {
    if (!tracked.contains(path)) return false;
    // Being tracked is not enough: a sandbox could `git add` an empty .env before the user puts secrets in it. A
    // tracked template, such as .env.example, is taken to hold none.
    if ((trusted.contains(path) || is_dotenv_template(path)) && !exists(hidden_marker(path, caller))) return true;
    // Only someone who has read the file can have put its real content in the index.
    return git_object_of(path, caller.workspace, git) == tracked.at(path);
  });
  return paths;
}

}  // namespace

Strings dotenv_files(const Profile& profile, const std::string& workspace) {
  // Each costs a mount.
  constexpr std::size_t most_deep = 500;
  Strings paths = profile.hides_deep_dotenv ? all_dotenv_files(workspace) : root_dotenv_files(workspace);
  std::erase_if(paths, [&](const std::string& path) {
    // A folder named .env is a Python environment.
    return is_out_of_reach(path) || is_folder(path) || path_matches_any(profile.shown, path);
  });
  if (profile.hides_deep_dotenv && paths.size() > most_deep) {
    throw Error(cat(workspace, " has more than ", most_deep, " .env files to hide, such as ", paths.back()),
                "remove some, or name a folder of harmless ones with --show");
  }
  return paths;
}

Strings protected_candidates(const std::string& root, const GitLayout& git, const Strings& writable,
                             const Caller& caller) {
  Strings paths = protected_by_name(root);
  std::ranges::copy_if(git.pointers, std::back_inserter(paths),
                       [&](const auto& path) { return is_within(path, root); });
  // Work trees outside `root` are skipped: their relative paths lead outside too, and their absolute ones are shared.
  auto work_trees = git.work_trees;
  std::erase_if(work_trees, [&](const auto& entry) { return !is_within(entry.second, root); });
  if (!writable.empty()) std::ranges::move(paths_git_obeys(work_trees, writable, caller), std::back_inserter(paths));
  drop_repeats(paths);
  return paths;
}

Strings existing_protected(const std::string& root, const GitLayout& git, const Strings& candidates,
                           const Caller& caller) {
  Strings always;
  Strings unless_tracked;
  for (const std::string& path : candidates) {
    if (!exists(path)) continue;
    const auto holds_it = [&](const std::string& pointer) {
      return is_beneath(parent_of(pointer), root) && is_within(path, parent_of(pointer));
    };
    if (base_name(path) == ".git" || base_name(path) == ".keepup") {
      always.push_back(path);
    } else if (std::ranges::none_of(git.pointers, holds_it)) {  // A submodule may track it, so it is only reported.
      unless_tracked.push_back(path);
    }
  }
  if (unless_tracked.empty()) return always;
  const GitIndex index = trusted_index(root, git, unless_tracked, caller);
  for (const std::string& path : unless_tracked) {
    // A tracked file stays tracked when git reaches it through a symlink.
    if (read_link(path) && contains(candidates, real_path(path).value_or(""))) continue;
    add_untracked(always, path, index);
  }
  return always;
}

std::vector<HiddenPath> hidden_paths(const Profile& profile, const Caller& caller, const GitLayout& git,
                                     const Strings& dotenvs) {
  std::vector<HiddenPath> paths;
  GitIndex tracked;
  const auto add = [&](const Strings& named, const std::string& pattern) {
    for (const std::string& path : named) {
      if (const auto real = real_path(path))
        paths.push_back({path, *real, pattern, pattern.empty() && tracked.contains(path)});
    }
  };
  add(secret_dotenv_files(dotenvs, caller, git, tracked), "");
  Strings deep;
  for (const std::string& pattern : profile.hidden) {
    Strings named;
    has_text(pattern, "**") ? deep.push_back(pattern) : expand_glob(named, "/", split(pattern, '/'), 0);
    add(named, pattern);
  }
  if (deep.empty()) return paths;
  Strings mounted{caller.workspace};
  for (const Strings* more : {&profile.writable, &profile.readable})
    std::ranges::copy(*more, std::back_inserter(mounted));
  if (profile.sandbox_mode == SandboxMode::full_access) mounted.push_back(caller.folders.home);
  for (const auto& [pattern, named] : search_deep(deep, mounted)) add(named, pattern);
  return paths;
}

void remember_hidden(const Strings& dotenvs, const Strings& hidden, const Caller& caller) {
  for (const std::string& path : dotenvs) {
    const std::string marker = hidden_marker(path, caller);
    if (!contains(hidden, real_path(path).value_or(path))) {
      remove_tree(marker);
    } else if (!exists(marker)) {
      make_folders(parent_of(marker), 0700);
      write_file(marker, "", 0600);
    }
  }
}

}  // namespace keepup
