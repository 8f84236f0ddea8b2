#include "workspace/history/refs.h"

#include <climits>

#include "base/path.h"
#include "git/roles.h"
#include "git/state_files.h"

namespace keepup {

RefReader::RefReader(ProjectHistory& history, TreeAccess& tree, StateOf state_of)
    : history_(history), tree_(tree), state_of_(std::move(state_of)) {}

const std::map<std::string, std::string>& RefReader::packed() {
  if (!packed_) packed_ = parse_packed_refs(text_of("packed-refs"));
  return *packed_;
}

std::string RefReader::value_of(const std::string& name) {
  if (const std::string loose = text_of(name); !loose.empty())
    return std::string(trim(loose.starts_with("ref:") ? loose.substr(4) : loose));
  const auto found = packed().find(name);
  return found == packed().end() ? "" : found->second;
}

std::string RefReader::head_commit() {
  const std::string head = value_of("HEAD");
  return head.starts_with("refs/") && is_clean_path(cat('/', head)) ? value_of(head) : head;
}

std::string RefReader::text_of(const std::string& name) {
  const SaveRules& rules = history_.rules();
  const bool is_own = name == "HEAD" && !rules.own_git_folder.empty();
  const std::string key = child_of(is_own ? rules.own_git_folder : rules.main_git(), name);
  const FileState state = state_of_(key);
  const std::uint64_t largest = name == "HEAD" || name.starts_with("refs/") ? 4096 : std::uint64_t{64} << 20U;
  if (!state.is_regular() || state.size > largest) return {};
  if (!tree_.state_of(key).same_stamp(state))
    return history_.contents().can_read(state) ? history_.contents().read(state) : "";
  std::string text;
  read_content(tree_, key, state, [&](std::string_view piece) { text.append(piece); });
  return text;
}

void find_ref_changes(Step& step, const FileChanges& changes, ProjectHistory& history, TreeAccess& tree) {
  const std::string git = history.rules().main_git();
  if (beneath(changes, git).empty()) return;
  const auto side = [&](FileState FileChange::*member) {
    return RefReader(history, tree, [&, member](const std::string& key) {
      const auto change = changes.find(key);
      return change == changes.end() ? tree.state_of(key) : change->second.*member;
    });
  };
  RefReader before = side(&FileChange::before);
  RefReader after = side(&FileChange::after);
  std::set<std::string> names{"HEAD"};
  for (const auto& entry : beneath(changes, child_of(git, "refs"))) {
    if (!is_git_lock(entry.first)) names.insert(entry.first.substr(git.size() + 1));
  }
  if (changes.contains(child_of(git, "packed-refs"))) {
    for (RefReader* one : {&before, &after}) {
      for (const auto& ref : one->packed()) {
        if (is_clean_path(cat('/', ref.first)) && ref.first.size() < NAME_MAX) names.insert(ref.first);
      }
    }
  }
  for (const std::string& name : names) {
    wire::RefChange ref{name, before.value_of(name), after.value_of(name)};
    if (ref.before != ref.after) step.refs.push_back(std::move(ref));
  }
  if (const std::string head = after.head_commit(); step.is_staged() && head != before.head_commit()) step.head = head;
}

}  // namespace keepup
