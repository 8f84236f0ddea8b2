#include "profile/host/alternates.h"

#include "base/path.h"
#include "profile/host/memo.h"

namespace keepup {
namespace {

std::string alternates_file(const std::string& objects) { return child_of(objects, "info/alternates"); }

std::string note_file(const std::string& git_folder, const Site& site) {
  return child_of(project_folder(site.folders, parent_of(git_folder)), "alternates");
}

Strings folders_named(const std::string& text, const std::string& objects) {
  Strings folders;
  for (const std::string& line : split(text, '\n')) {
    if (!line.starts_with('#')) folders.push_back(absolute_path(line, objects));
  }
  return folders;
}

// Whoever made the repository knew a commit of the other one, which a downloaded archive's author would not.
bool shares_history(const std::string& objects, const GitLayout& layout, const Site& site) {
  static FileMemo<bool> memo;
  return memo.get(cat(layout.own, '\n', objects), {alternates_file(child_of(layout.common, "objects"))}, [&] {
    return holds_a_commit(objects, branch_tips(site.workspace, layout), site.workspace, layout) ||
           holds_a_commit(objects, {first_commit(site.workspace, layout)}, site.workspace, layout);
  });
}

bool is_objects_folder(const std::string& path) {
  return base_name(path) == "objects" && best_effort::real_path(path) == path &&
         best_effort::exists(child_of(parent_of(path), "HEAD"));
}

}  // namespace

Strings alternate_objects(const GitLayout& layout, const Site& site, Strings& warnings) {
  constexpr std::size_t most_folders = 32;
  const std::string own = child_of(layout.common, "objects");
  Strings named = folders_named(best_effort::read_file(alternates_file(own)), own);
  named.resize(std::min(named.size(), most_folders));
  if (named.empty()) return {};
  const std::string note = note_file(layout.common, site);
  const auto fixed = read_file(note);
  Strings folders;
  for (const std::string& folder : named) {
    if (is_within(folder, site.workspace) || !best_effort::exists(folder)) continue;
    std::string doubt;
    if (fixed && !contains(folders_named(*fixed, own), folder)) {
      doubt = cat("a sandbox may have named it (if it was you, remove ", note, ")");
    } else if (!is_objects_folder(folder) || !shares_history(folder, layout, site)) {
      doubt = "it is not seen to hold this repository's history";
    }
    if (doubt.empty()) {
      folders.push_back(folder);
    } else {
      warnings.push_back(
          cat("git's alternate ", folder, " is not mounted: ", doubt, "; or pass --readable ", shell_quote(folder)));
    }
  }
  // Git follows the alternates of an alternate.
  for (std::size_t i = 0; i < folders.size() && folders.size() < most_folders; ++i) {
    for (const std::string& next : folders_named(best_effort::read_file(alternates_file(folders[i])), folders[i])) {
      if (is_objects_folder(next) && !exists(note_file(parent_of(folders[i]), site))) add_unique(folders, next);
    }
  }
  return folders;
}

void fix_alternates(const std::string& git_folder, const Site& site) {
  const std::string note = note_file(git_folder, site);
  if (exists(note)) return;
  make_folders(parent_of(note), 0700);
  replace_file(note, best_effort::read_file(alternates_file(child_of(git_folder, "objects"))));
}

}  // namespace keepup
