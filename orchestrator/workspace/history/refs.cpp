#include "workspace/history/refs.h"

#include <climits>

#include "base/path.h"
#include "git/state_files.h"

namespace keepup {
namespace {

// The refs on one side of a step.
class RefReader {
 public:
  RefReader(const FileChanges& changes, FileState FileChange::*side, ProjectHistory& history, TreeAccess& tree)
      : changes_(changes), side_(side), history_(history), tree_(tree), git_(history.rules().main_git()) {}

  const std::map<std::string, std::string>& packed() {
    constexpr std::uint64_t largest = std::uint64_t{64} << 20U;
    if (!packed_) packed_ = parse_packed_refs(text_of(child_of(git_, "packed-refs"), largest));
    return *packed_;
  }

  std::string value_of(const std::string& name) {
    const std::string& own = history_.rules().own_git_folder;
    constexpr std::uint64_t largest = 4096;
    const std::string loose = text_of(child_of(name == "HEAD" && !own.empty() ? own : git_, name), largest);
    if (!loose.empty()) return std::string(trim(loose.starts_with("ref:") ? loose.substr(4) : loose));
    const auto found = packed().find(name);
    return found == packed().end() ? "" : found->second;
  }

  std::string head_commit() {
    const std::string head = value_of("HEAD");
    return head.starts_with("refs/") && is_clean_path(cat('/', head)) ? value_of(head) : head;
  }

 private:
  std::string text_of(const std::string& key, std::uint64_t largest) {
    const auto change = changes_.find(key);
    const FileState state = change == changes_.end() ? tree_.state_of(key) : change->second.*side_;
    if (!state.is_regular() || state.size > largest) return {};
    if (change != changes_.end()) return history_.contents().can_read(state) ? history_.contents().read(state) : "";
    std::string text;
    read_content(tree_, key, state, [&](std::string_view piece) { text.append(piece); });
    return text;
  }

  const FileChanges& changes_;
  FileState FileChange::*side_;
  ProjectHistory& history_;
  TreeAccess& tree_;
  const std::string git_;
  std::optional<std::map<std::string, std::string>> packed_;
};

}  // namespace

void find_ref_changes(Step& step, const FileChanges& changes, ProjectHistory& history, TreeAccess& tree) {
  const std::string git = history.rules().main_git();
  if (beneath(changes, git).empty()) return;
  RefReader before(changes, &FileChange::before, history, tree);
  RefReader after(changes, &FileChange::after, history, tree);
  std::set<std::string> names{"HEAD"};
  for (const auto& entry : beneath(changes, child_of(git, "refs"))) names.insert(entry.first.substr(git.size() + 1));
  if (changes.contains(child_of(git, "packed-refs"))) {
    for (RefReader* side : {&before, &after}) {
      for (const auto& ref : side->packed()) {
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
