#include "workspace/history/lending.h"

#include "base/path.h"

namespace keepup {
namespace {

std::string pack_folder(const ProjectHistory& history) { return child_of(history.rules().main_git(), "objects/pack"); }

// A file that was not kept can still come back if the step only moved it to where it is kept.
void find_moved_contents(FileChanges& changes) {
  std::map<std::uint64_t, FileState*> unkept;
  for (auto& entry : changes) {
    FileState& before = entry.second.before;
    if (before.keeping == Keeping::in_large_folder || before.keeping == Keeping::no_room)
      unkept[before.identity] = &before;
  }
  for (const auto& entry : changes) {
    const FileState& after = entry.second.after;
    const auto found = after.exists() && after.is_hashed() ? unkept.find(after.identity) : unkept.end();
    if (found != unkept.end() && found->second->size == after.size && found->second->modified_ns == after.modified_ns)
      std::tie(found->second->id, found->second->keeping) = std::tie(after.id, after.keeping);
  }
}

}  // namespace

void keep_lent_files(ProjectHistory& history, const std::string& key, KeptFiles::Way way) {
  const TreeIndex& index = history.baseline(workspace_tree).index;
  const KeptFiles& kept = history.contents().kept;
  TreeAccess tree(history.roots(workspace_tree));
  const auto keep = [&](const std::string& one) {
    const FileState& state = index.at(one);
    if (state.keeping == Keeping::lent) kept.keep(tree, one, state, way, [&] { return history.room(); });
    return state.keeping == Keeping::lent && !state.from_sandbox;
  };
  const auto keep_with_its_pair = [&](const std::string& one) {
    if (!keep(one) || parent_of(one) != pack_folder(history) || !(one.ends_with(".pack") || one.ends_with(".idx")))
      return;
    const std::string pack = cat(one.substr(0, one.rfind('.')), ".pack");
    const std::string its_index = cat(one.substr(0, one.rfind('.')), ".idx");
    if (best_effort::exists(kept.index_of(index.at(pack).id)) || !keep(pack) || !keep(its_index)) return;
    kept.pair(index.at(pack).id, index.at(its_index).id);
    history.contents().forget_packs();
  };
  keep_with_its_pair(key);
  for (const auto& [inner, state] : beneath(index.states(), key)) {
    if (state.keeping == Keeping::lent) keep_with_its_pair(inner);
  }
}

void secure_contents(ProjectHistory& history, FileChanges& changes) {
  Contents& contents = history.contents();
  find_moved_contents(changes);
  std::vector<FileState*> borrowed;
  std::uint64_t bytes = 0;
  for (auto& [key, change] : changes) {
    if (change.before.keeping == Keeping::lent && !contents.can_read(change.before))
      change.before.keeping = Keeping::unreadable;
    for (FileState* state : {&change.before, &change.after}) {
      if (state->keeping != Keeping::borrowed || contents.stored.holds(state->id)) continue;
      borrowed.push_back(state);
      bytes += state->size;
    }
  }
  if (borrowed.empty()) return;
  // When most of a project is deleted, a link to each pack is much quicker than taking every file out of them.
  constexpr std::uint64_t most_taken_out = std::uint64_t{32} << 20U;
  if (bytes > most_taken_out) keep_lent_files(history, pack_folder(history), KeptFiles::Way::link);
  const PackReader kept_packs(contents.kept.pack_indexes());
  for (FileState* state : borrowed) {
    if (kept_packs.has(state->id)) continue;
    if (const auto content = contents.packs().read(state->id)) {
      contents.stored.add(*content);
    } else {
      state->keeping = Keeping::unreadable;
    }
  }
}

}  // namespace keepup
