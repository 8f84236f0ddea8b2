#include "git/alternates.h"

#include "base/file_memo.h"
#include "base/path.h"
#include "digest/state_names.h"
#include "git/objects.h"

namespace keepup {
namespace {

std::string alternates_file(const std::string& objects) { return child_of(objects, "info/alternates"); }

std::string note_file(const std::string& git_folder, const Caller& caller) {
  return child_of(project_folder(caller.folders, parent_of(git_folder)), "alternates");
}

Strings folders_named(const std::string& text, const std::string& objects) {
  Strings folders;
  for (const std::string& line : split(text, '\n')) {
    if (!line.starts_with('#')) folders.push_back(absolute_path(line, objects));
  }
  return folders;
}

// True when `objects` holds one of this repository's commits. Without this check, a downloaded repository could name
// any other on the machine as its alternate, and have it mounted.
bool shares_history(const std::string& objects, const GitLayout& layout, const Caller& caller) {
  static FileMemo<bool> memo;
  return memo.get(cat(layout.own, '\n', objects), {alternates_file(child_of(layout.common, "objects"))}, [&] {
    return holds_a_commit(objects, branch_tips(caller.workspace, layout), caller.workspace, layout) ||
           holds_a_commit(objects, {first_commit(caller.workspace, layout)}, caller.workspace, layout);
  });
}

bool is_objects_folder(const std::string& path) {
  return base_name(path) == "objects" && best_effort::real_path(path) == path &&
         best_effort::exists(child_of(parent_of(path), "HEAD"));
}

}  // namespace

Strings alternate_objects(const GitLayout& layout, const Caller& caller, Strings& warnings) {
  constexpr std::size_t most_folders = 32;
  const std::string own = child_of(layout.common, "objects");
  Strings named = folders_named(best_effort::read_file(alternates_file(own)), own);
  named.resize(std::min(named.size(), most_folders));
  if (named.empty()) return {};
  const std::string note = note_file(layout.common, caller);
  const auto fixed = read_file(note);
  Strings folders;
  for (const std::string& folder : named) {
    if (is_within(folder, caller.workspace) || !best_effort::exists(folder)) continue;
    std::string doubt;
    if (fixed && !contains(folders_named(*fixed, own), folder)) {
      doubt = cat("a sandbox may have named it (if it was you, remove ", note, ")");
    } else if (!is_objects_folder(folder) || !shares_history(folder, layout, caller)) {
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
      if (is_objects_folder(next) && !exists(note_file(parent_of(folders[i]), caller))) add_unique(folders, next);
    }
  }
  return folders;
}

void pin_alternates(const std::string& git_folder, const Caller& caller) {
  const std::string note = note_file(git_folder, caller);
  if (exists(note)) return;
  make_folders(parent_of(note), 0700);
  replace_file(note, best_effort::read_file(alternates_file(child_of(git_folder, "objects"))));
}

}  // namespace keepup
