#include "git/traces.h"

#include <array>

#include "base/path.h"

namespace keepup {

bool rebase_runs_commands(const std::string& git_folder) {
  for (const char* list : {"rebase-merge/git-rebase-todo", "sequencer/todo"}) {
    const std::string text = read_file(child_of(git_folder, list), 64 * default_read_limit).value_or("");
    for (const std::string& line : split(text, '\n')) {
      const Strings words = split(replace_each(line, "\t\r", ' '), ' ');
      if (!words.empty() && (words[0] == "exec" || words[0] == "x")) return true;
    }
  }
  const std::string strategy = read_file(child_of(git_folder, "rebase-merge/strategy")).value_or("");
  return !contains(std::array{"", "ort", "recursive", "resolve", "ours", "subtree", "octopus"}, trim(strategy));
}

std::string stray_pointer(const std::string& git_folder) {
  const std::string pointer = is_linked_git_folder(git_folder) ? pointer_of(git_folder) : "";
  return !pointer.empty() && git_folder_behind(pointer) != git_folder ? pointer : "";
}

HistoryStamps history_stamps(const std::string& work_tree, const GitLayout& layout) {
  Strings folders = layout.git_folders;
  // The command may be the one that makes the repository.
  add_unique(folders, child_of(work_tree, ".git"));
  HistoryStamps stamps;
  for (const std::string& folder : folders) {
    for (const char* name : {"COMMIT_EDITMSG", "refs/heads", "refs/tags", "logs/HEAD", "reftable/tables.list"})
      stamps.push_back(best_effort::file_info(child_of(folder, name)));
  }
  return stamps;
}

}  // namespace keepup
