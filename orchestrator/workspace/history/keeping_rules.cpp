#include "workspace/history/keeping_rules.h"

#include <unistd.h>

#include "base/path.h"
#include "base/scope_exit.h"
#include "git/ignored.h"
#include "git/index_watch.h"
#include "host/sensitive.h"

namespace keepup {
namespace {

// Git is never run in a stage's copy, so it is given a folder with nothing but the copy's .gitignore files.
std::set<std::string> ignored_in_tree(const Strings& paths, ProjectHistory& history, std::int64_t tree,
                                      const NewIgnoreFiles& new_files = {}) {
  const std::string& workspace = history.workspace();
  if (paths.empty()) return {};
  if (tree == workspace_tree && new_files.empty()) return ignored_folders(workspace, paths, workspace);
  constexpr std::uint64_t largest = std::uint64_t{16} << 20U;
  const std::string stand_in = real_path_so_far(child_of(history.folder(), "ignore-rules"));
  remove_tree(stand_in);
  const ScopeExit tidy([&] { remove_tree(stand_in); });
  make_folders(stand_in, 0700);
  TreeAccess copy(history.roots(tree));
  for (const auto& [key, state] : history.baseline(tree).index.states()) {
    if (!key.ends_with("/.gitignore") || !key.starts_with('.') || !state.is_regular() || state.size > largest) continue;
    if (new_files.contains(key)) continue;
    std::string rules;
    read_content(copy, key, state, [&](std::string_view piece) { rules.append(piece); });
    make_folders(parent_of(path_for(key, stand_in)), 0700);
    write_file(path_for(key, stand_in), rules, 0600);
  }
  for (const auto& [key, file] : new_files) {
    if (file.empty()) continue;
    make_folders(parent_of(path_for(key, stand_in)), 0700);
    write_file(path_for(key, stand_in), best_effort::read_file(file, largest), 0600);
    unlink(file.c_str());
  }
  return ignored_folders(workspace, paths, stand_in);
}

void add_folders_above(const std::string& key, std::set<std::string>& folders) {
  for (std::string above = parent_of(key); above != "." && folders.insert(above).second;) above = parent_of(above);
}

}  // namespace

void HiddenFiles::add(const SaveRules& rules) {
  keys_.insert(rules.hidden.begin(), rules.hidden.end());
  patterns_.insert(rules.hidden_patterns.begin(), rules.hidden_patterns.end());
}

bool HiddenFiles::covers(const std::string& key) const {
  const auto matches = [&](const std::string& pattern) { return path_match(pattern, path_for(key, workspace_)); };
  return (!keys_.empty() && is_under_any(key, keys_)) || std::ranges::any_of(patterns_, matches);
}

bool is_root_dotenv(const std::string& key) {
  return key.starts_with("./.env") && parent_of(key) == "." && is_dotenv_name(base_name(key)) &&
         !is_dotenv_template(key);
}

std::set<std::string> in_ignored_folders(const Strings& keys, std::int64_t most_bytes, ProjectHistory& history,
                                         std::int64_t tree) {
  Baseline& baseline = history.baseline(tree);
  const std::string& workspace = history.workspace();
  std::set<std::string> folders;
  for (const std::string& key : keys) {
    if (key.starts_with("./"))
      add_folders_above(baseline.index.at(key).is_folder() ? child_of(key, "any") : key, folders);
  }
  std::erase_if(folders, [&](const std::string& folder) {
    return has_text(cat(folder, '/'), "/.git/") ||
           (most_bytes >= 0 && baseline.index.size_beneath(folder) <= most_bytes);
  });
  Strings unknown;
  for (const std::string& folder : folders) {
    if (!baseline.is_ignored.contains(folder)) unknown.push_back(path_for(folder, workspace));
  }
  const std::set<std::string> ignored = ignored_in_tree(unknown, history, tree);
  for (const std::string& path : unknown) baseline.is_ignored[key_for(path, workspace)] = ignored.contains(path);
  std::erase_if(folders, [&](const std::string& folder) { return !baseline.is_ignored.at(folder); });

  std::set<std::string> found;
  for (const std::string& key : keys) {
    if (is_under_any(key, folders)) found.insert(found.end(), key);
  }
  return found;
}

std::set<std::string> in_folders_ignored_after(const NewIgnoreFiles& files, const std::set<std::string>& keys,
                                               ProjectHistory& history) {
  const std::string& workspace = history.workspace();
  std::set<std::string> folders;
  for (const std::string& key : keys) add_folders_above(key, folders);
  Strings paths;
  for (const std::string& folder : folders) paths.push_back(path_for(folder, workspace));
  const std::set<std::string> ignored = ignored_in_tree(paths, history, workspace_tree, files);
  std::set<std::string> found = keys;
  std::erase_if(found, [&](const std::string& key) { return !is_under_any(path_for(key, workspace), ignored); });
  return found;
}

}  // namespace keepup
