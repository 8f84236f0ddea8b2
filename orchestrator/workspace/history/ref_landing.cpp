#include "workspace/history/ref_landing.h"

#include "base/path.h"
#include "git/roles.h"
#include "git/state_files.h"

namespace keepup {

bool is_ref_blocked(RefReader& refs, const std::string& name) {
  for (std::string above = name; has_text(above, "/");) {
    if (!refs.value_of(above = parent_of(above)).empty()) return true;
  }
  return !beneath(refs.packed(), name).empty();
}

void set_refs(Landing& landing, const std::map<std::string, std::string>& values) {
  RefReader refs = landing.planned_refs();
  std::set<std::string> unpacked;
  for (const auto& [name, value] : values) {
    if (!value.empty() || refs.value_of(name).empty()) continue;
    if (refs.packed().contains(name)) unpacked.insert(name);
    if (!refs.text_of(name).empty()) landing.put(landing.git_key(name), {});
  }
  if (!unpacked.empty())
    landing.put_text(landing.git_key("packed-refs"), without_packed_refs(refs.text_of("packed-refs"), unpacked), 0644);

  RefReader left = landing.planned_refs();
  for (const auto& [name, value] : values) {
    if (left.value_of(name) == value) continue;
    if (is_ref_blocked(left, name)) {
      landing.add_conflict(landing.git_key(name), "a ref with a longer or shorter name is in its way");
    } else {
      landing.put_text(landing.git_key(name), cat(value.starts_with("refs/") ? "ref: " : "", value, '\n'), 0644);
    }
  }
}

void add_with_refs(Landing& landing, FileChanges changes, const std::vector<wire::RefChange>& moves) {
  RefReader refs = landing.planned_refs();
  std::map<std::string, std::string> values;
  for (const auto& [name, from, to] : moves) {
    if (const std::string now = refs.value_of(name); now == from || now == to || landing.is_forced()) {
      values[name] = to;
    } else {
      landing.add_conflict(landing.git_key(name), now.empty() ? "it has been deleted since" : "it has moved since");
    }
  }
  const auto holds_refs = [top = landing.git_key("refs"), packed = landing.git_key("packed-refs")](const auto& entry) {
    const auto& [key, change] = entry;
    return (key == packed || is_beneath(key, top)) && !is_git_lock(key) &&
           (change.before.is_regular() || change.after.is_regular());
  };
  const auto has_changed_since = [&](const auto& entry) {
    if (!holds_refs(entry)) return false;
    const FileState now = landing.planned_state(entry.first);
    return !now.same_state(entry.second.before) && !now.same_state(entry.second.after);
  };
  if (std::ranges::any_of(changes, has_changed_since)) std::erase_if(changes, holds_refs);
  landing.add(changes);
  set_refs(landing, values);
}

}  // namespace keepup
