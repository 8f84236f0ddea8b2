#include "workspace/history/authorship.h"

#include "wire/write_marks.h"

namespace keepup {

bool Authorship::is_sandboxes(const std::string& key, const FileChanges& all) const {
  const FileChange& change = all.at(key);
  const auto has_the_file = [&](const std::unordered_set<std::uint64_t>& identities) {
    return (change.before.exists() && identities.contains(change.before.identity)) ||
           (change.after.exists() && identities.contains(change.after.identity));
  };
  if (marks.brokered.contains(key) || has_the_file(marks.open_files)) return true;
  // The guest also marks a write that is then refused, so its marks count only where the mounts let one through.
  const bool is_open = fence.may_write(path_for(key, workspace)) || change.after.has_other_names;
  if (is_open && (!marks.is_complete || has_the_file(marks.marks))) return true;

  // A folder on the way has to have been moved or removed in fact, since git tries `rmdir` on many that are not empty.
  for (std::string part = key; part.size() > 1; part = parent_of(part)) {
    const auto changed = all.find(part);
    if (changed == all.end() || (part != key && changed->second.before.identity == changed->second.after.identity))
      continue;
    if (marks.brokered.contains(part)) return true;
    const FileState& folder = index.at(parent_of(part));
    if (!is_open || !folder.is_folder()) continue;
    const std::string name = base_name(part);
    if (marks.marks.contains(wire::tree_mark(folder.identity, name)) ||
        (part == key && marks.marks.contains(wire::name_mark(folder.identity, name))))
      return true;
  }
  return false;
}

}  // namespace keepup
