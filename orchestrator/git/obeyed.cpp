#include "git/obeyed.h"

#include <array>

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"
#include "git/config_sources.h"
#include "git/layout.h"
#include "git/programs.h"

namespace keepup {
namespace {

// When core.hooksPath is a whole work tree, only files of these names are protected.
constexpr std::array hook_names{
    "applypatch-msg",     "pre-applypatch",    "post-applypatch", "pre-commit",   "pre-merge-commit",
    "prepare-commit-msg", "commit-msg",        "post-commit",     "pre-rebase",   "post-checkout",
    "post-merge",         "pre-push",          "pre-auto-gc",     "post-rewrite", "reference-transaction",
    "post-index-change",  "sendemail-validate"};

class Search {
 public:
  Search(const Strings& roots, const Caller& caller) : roots_(roots), caller_(caller) {}

  void add_repository(const std::string& git_folder, const std::string& work_tree) {
    work_tree_ = work_tree;
    read_.clear();
    const std::string common = common_folder_of(git_folder);
    add_users_settings();
    for (const std::string& file : {child_of(common, "config"), child_of(git_folder, "config.worktree")})
      add_settings(git_settings_in(file), parent_of(file));
    add_hooks(child_of(common, "hooks"));
  }

  Strings found() {
    drop_repeats(found_);
    return std::move(found_);
  }

 private:
  bool is_writable(const std::string& path) const { return is_beneath_any(path, roots_); }

  // `..` is left for the disk to resolve, as git leaves it.
  std::string located(const std::string& path, const std::string& base) const {
    if (path.starts_with("~/")) return child_of(caller_.folders.home, path.substr(2));
    return path.starts_with('/') ? path : child_of(base, path);
  }

  // Gives the real path, or nothing for one that no program of this user could reach.
  std::string add(const std::string& path) {
    constexpr std::size_t longest_name = 255;
    const auto too_long = [](const std::string& name) { return name.size() > longest_name; };
    if (std::ranges::any_of(split(path, '/'), too_long) || is_out_of_reach(path)) return {};
    Strings places;
    std::string real = follow_links(path, &places);
    places.push_back(real);
    std::ranges::copy_if(places, std::back_inserter(found_), [&](const auto& place) { return is_writable(place); });
    return real;
  }

  void add_users_settings() {
    const Environment& environment = caller_.environment;
    for (const std::string& file :
         {std::string("/etc/gitconfig"), child_of(caller_.folders.home, ".gitconfig"),
          child_of(parent_of(caller_.folders.config), "git/config"), variable(environment, "GIT_CONFIG_SYSTEM"),
          variable(environment, "GIT_CONFIG_GLOBAL")}) {
      if (!file.empty()) add_file(located(file, caller_.folder));
    }
    add_settings(git_settings_from(environment), work_tree_);
  }

  void add_file(const std::string& file) {
    constexpr std::size_t most_files = 256;
    const std::string real = add(file);
    if (real.empty() || !read_.insert(real).second) return;
    if (read_.size() > most_files)
      throw Error(cat(file, ": git's configuration includes more than ", most_files, " files"), "include fewer");
    std::vector<GitSetting> settings;
    try {
      settings = git_settings_in(real);
    } catch (const Error&) {
      // Git cannot read the file either. That matters only if a sandbox could make it readable.
      if (is_writable(real)) throw;
    }
    add_settings(settings, parent_of(file));
  }

  void add_settings(const std::vector<GitSetting>& settings, const std::string& folder) {
    const auto is_file = [&](const std::string& word) { return best_effort::exists(located(word, work_tree_)); };
    for (const GitSetting& setting : settings) {
      if (is_git_include(setting)) add_file(located(setting.value, folder));
      for (const std::string& word : paths_run_by(setting, is_file)) {
        const std::string path = located(word, work_tree_);
        if (setting.key == "core.hookspath") {
          add_hooks(add(path));
        } else if (setting.key == "init.templatedir" || !best_effort::is_folder(path)) {
          add(path);
        }
      }
    }
  }

  // A hook is often a symlink to a script in the work tree.
  void add_hooks(const std::string& folder) {
    if (folder.empty()) return;
    if (folder == work_tree_ || contains(roots_, folder)) {
      for (const char* name : hook_names) add(child_of(folder, name));
      return;
    }
    if (read_link(folder)) add(folder);
    for (const std::string& name : is_writable(folder) ? list_folder(folder) : best_effort::list_folder(folder)) {
      if (!name.ends_with(".sample") && read_link(child_of(folder, name))) add(child_of(folder, name));
    }
  }

  const Strings& roots_;
  const Caller& caller_;
  std::string work_tree_;
  std::set<std::string> read_;
  Strings found_;
};

}  // namespace

Strings paths_git_obeys(const std::map<std::string, std::string>& work_trees, const Strings& roots,
                        const Caller& caller) {
  Search search(roots, caller);
  for (const auto& [git_folder, work_tree] : work_trees) search.add_repository(git_folder, work_tree);
  return search.found();
}

}  // namespace keepup
