#include "workspace/history/refs.h"

#include <climits>

#include "base/path.h"
#include "workspace/history/git_keys.h"

namespace keepup {

RefReader::RefReader(ProjectHistory& history, TreeAccess& tree, StateOf state_of)
    : history_(history), tree_(tree), state_of_(std::move(state_of)) {}

const std::map<std::string, std::string>& RefReader::packed_in(const std::string& git_folder) {
  if (!packed_.contains(git_folder))
    packed_[git_folder] = parse_packed_refs(text_of(child_of(git_folder, "packed-refs")));
  return packed_.at(git_folder);
}

std::string RefReader::value_of(const std::string& key) {
  if (const std::string loose = text_of(key); !loose.empty())
    return std::string(trim(loose.starts_with("ref:") ? loose.substr(4) : loose));
  const GitKey git(key, history_.rules().main_git());
  const auto& packed = packed_in(git.inner_folder());
  const auto found = packed.find(git.inner_name());
  return found == packed.end() ? "" : found->second;
}

std::string RefReader::text_of(const std::string& key) {
  const FileState state = state_of_(key);
  const bool is_list = key.ends_with("/packed-refs") || key.ends_with("/logs/refs/stash");
  if (!state.is_regular() || state.size > (is_list ? std::uint64_t{64} << 20U : 4096)) return {};
  if (!tree_.state_of(key).same_stamp(state))
    return history_.contents().can_read(state) ? history_.contents().read(state) : "";
  std::string text;
  read_content(tree_, key, state, [&](std::string_view piece) { text.append(piece); });
  return text;
}

void find_ref_changes(Step& step, const FileChanges& changes, ProjectHistory& history, TreeAccess& tree) {
  const std::string main_git = history.rules().main_git();
  const auto side = [&](FileState FileChange::*member) {
    return RefReader(history, tree, [&, member](const std::string& key) {
      const auto change = changes.find(key);
      return change == changes.end() ? tree.state_of(key) : change->second.*member;
    });
  };
  RefReader before = side(&FileChange::before);
  RefReader after = side(&FileChange::after);
  std::set<std::string> keys;
  for (const auto& entry : changes) {
    const GitKey git(entry.first, main_git);
    if (!git.holds_refs()) continue;
    if (git.inner_name() != "packed-refs") {
      keys.insert(entry.first);
      continue;
    }
    for (RefReader* one : {&before, &after}) {
      for (const auto& [name, value] : one->packed_in(git.inner_folder())) {
        if (is_clean_path(cat('/', name)) && name.size() < NAME_MAX) keys.insert(child_of(git.inner_folder(), name));
      }
    }
  }
  const std::string& own = history.rules().own_git_folder;
  const std::string head = child_of(own.empty() ? main_git : own, "HEAD");
  if (beneath(changes, main_git).empty() && keys.empty()) return;
  const auto add = [&](std::vector<wire::RefChange>& list, const std::string& name, const std::string& key) {
    wire::RefChange ref{name, before.value_of(key), after.value_of(key)};
    if (ref.before != ref.after) list.push_back(std::move(ref));
  };
  add(step.refs, "HEAD", head);
  for (const std::string& key : keys) {
    const GitKey git(key, main_git);
    git.inner_folder() == main_git ? add(step.refs, git.name, key) : add(step.inner_refs, key, key);
  }
  const auto head_commit = [&](RefReader& refs) {
    const std::string value = refs.value_of(head);
    return value.starts_with("refs/") && is_clean_path(cat('/', value)) ? refs.value_of(child_of(main_git, value))
                                                                        : value;
  };
  if (step.is_staged() && head_commit(after) != head_commit(before)) step.head = head_commit(after);
}

}  // namespace keepup
