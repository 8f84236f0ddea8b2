#include "workspace/history/authorship.h"

#include "wire/write_marks.h"

namespace keepup {
namespace {

bool has_either_file(const std::unordered_set<std::uint64_t>& identities, const FileChange& change) {
  return (change.before.exists() && identities.contains(change.before.identity)) ||
         (change.after.exists() && identities.contains(change.after.identity));
}

}  // namespace

bool Authorship::is_sandboxes(const std::string& key, const FileChanges& all) {
  const FileChange& change = all.at(key);
  if (marks_.brokered.contains(key) || has_either_file(marks_.open_files, change)) return true;
  // The guest also marks a write that is then refused, so its marks count only where the mounts let one through.
  const bool is_open = plan_.fence.may_write(path_for(key, plan_.workspace)) || change.after.has_other_names;
  if (is_open && (!marks_.is_complete || has_marked_file(change))) return true;
  if (is_open && is_edited_by_others(change.after, all)) return false;

  // A folder on the way has to have been moved or removed in fact, since git tries `rmdir` on many that are not empty.
  for (std::string part = key; part.size() > 1; part = parent_of(part)) {
    const auto changed = all.find(part);
    if (changed == all.end() || (part != key && changed->second.before.identity == changed->second.after.identity))
      continue;
    if (marks_.brokered.contains(part) || (is_open && is_marked_by_name(part, key, all))) return true;
  }
  return false;
}

bool Authorship::has_marked_file(const FileChange& change) const {
  const auto& [before, after, is_outside, is_protected] = change;
  const bool is_rewritten = before.is_hashed() && after.is_hashed() && before.id != after.id;
  return has_either_file(marks_.marks, change) ||
         (after.exists() && !is_rewritten && marks_.marks.contains(wire::attribute_mark(after.identity)));
}

// `part` is the key itself, or a folder above it.
bool Authorship::is_marked_by_name(const std::string& part, const std::string& key, const FileChanges& all) {
  const FileState& folder = index_.at(parent_of(part));
  const FileState& after = all.at(key).after;
  const auto has = [&](auto mark) {
    return folder.is_folder() && marks_.marks.contains(mark(folder.identity, base_name(part)));
  };
  if (part == key) return has(wire::name_mark) || has(wire::tree_mark) || (!after.exists() && has(wire::removal_mark));
  if (!has(wire::tree_mark)) return false;
  // What is in a moved folder came with it only if it was somewhere before. Anything new has a mark of its own.
  return !after.exists() || old_state(after.identity, all) != nullptr;
}

const FileState* Authorship::old_state(std::uint64_t identity, const FileChanges& all) {
  if (old_files_.empty()) {
    for (const auto& entry : all) old_files_.emplace(entry.second.before.identity, entry.second.before);
  }
  const auto found = old_files_.find(identity);
  return found == old_files_.end() ? nullptr : &found->second;
}

// For a file that the sandbox may have moved, and has not written.
bool Authorship::is_edited_by_others(const FileState& after, const FileChanges& all) {
  const FileState* old = after.is_regular() && after.is_hashed() ? old_state(after.identity, all) : nullptr;
  // Where files have no time of birth, a new one can get the identity of one that was just deleted.
  return old != nullptr && old->is_hashed() && old->id != after.id &&
         best_effort::file_info(plan_.workspace).value_or(FileInfo{}).born_ns != 0;
}

}  // namespace keepup
