#include "workspace/history/git_writes.h"

#include "workspace/history/git_keys.h"
#include "workspace/history/merge.h"

namespace keepup {
namespace {

constexpr std::uint64_t largest_remembered = std::uint64_t{256} << 20U;

std::string content_behind(const Fd& file) {
  return file ? best_effort::read_file(proc_path(file.get()), largest_remembered) : "";
}

}  // namespace

bool GitWrites::concerns(const std::string& key, const std::string& main_git) {
  const GitKey git(key, main_git);
  return git.folder == main_git && (git.is(GitFileRole::index) || git.is(GitFileRole::state));
}

void GitWrites::note(TreeAccess& tree, const std::string& key, const std::string& main_git) {
  constexpr std::size_t most_open = 64;
  const auto [first, last] = beneath(left_, key);
  left_.erase(first, last);
  left_.erase(key);
  if (!concerns(key, main_git)) return;
  Fd file = tree.open_file(key);
  if (!file && !means_absent(errno)) return;
  const FileState state = FileState::of(file ? best_effort::file_info(file.get(), "") : std::nullopt);
  const auto is_open = [](const auto& entry) { return entry.second.state.exists(); };
  if (!file || (state.is_regular() && static_cast<std::size_t>(std::ranges::count_if(left_, is_open)) < most_open))
    left_.emplace(key, Left{state, std::move(file)});
}

bool GitWrites::is_changed_by_others(ProjectHistory& history, const Step& step, const std::string& key) const {
  const auto left = left_.find(key);
  FileState expected = left != left_.end() ? left->second.state : history.baseline(step.tree).index.at(key);
  if (left == left_.end()) {
    const FileChanges so_far = history.steps().changes_of(step);
    if (so_far.contains(key)) expected = so_far.at(key).before;
  }
  TreeAccess tree(history.roots(step.tree));
  const FileState now = tree.state_of(key);
  if (now.identity == expected.identity || now.is_folder() || expected.is_folder()) return false;
  // An editor's `git status` rewrites the index all the time, and changes no entry.
  if (!key.ends_with("/index") || (left == left_.end() && !history.contents().can_read(expected))) return true;
  return !same_git_entries(left != left_.end() ? content_behind(left->second.file) : history.contents().read(expected),
                           content_behind(tree.open_file(key)));
}

std::map<std::string, FileState> GitWrites::replaced(ProjectHistory& history) const {
  std::map<std::string, FileState> states;
  for (const auto& [key, left] : left_) {
    const FileState& now = history.baseline(workspace_tree).index.at(key);
    FileState state = FileState::of(left.file ? best_effort::file_info(left.file.get(), "") : std::nullopt);
    if (now.identity == state.identity || now.is_folder() || state.size > largest_remembered) continue;
    if (state.exists()) {
      state.id = history.contents().stored.add(content_behind(left.file));
      state.keeping = Keeping::stored;
    }
    states.emplace(key, state);
  }
  return states;
}

}  // namespace keepup
