#include "daemon/report_changes.h"

namespace keepup {

Strings report_changes(const ChangeSet& changes, const std::string& workspace, const RunLog& log) {
  constexpr std::size_t most_shown = 20;
  Strings notes;
  if (changes.has_unsigned_history) {
    notes.emplace_back(
        "warning: your git settings ask for signing, and no key is inside, so any commit or tag that this command made "
        "is unsigned; outside, 'git commit --amend --no-edit -S' or 'git rebase -f -S BASE' signs commits");
  }
  std::size_t count = 0;
  for (const PathChange& change : changes.protected_paths) {
    const ProtectedEvent event{log.redact(change.path.str()), log.redact(change.what)};
    log.note(event);
    if (++count <= most_shown)
      notes.push_back(cat("warning: the protected path ", relative_to(event.path, workspace), " was ", event.change,
                          "; look before you use it"));
  }
  if (count > most_shown)
    notes.push_back(cat("and ", count - most_shown, " more: see 'keepup audit show --run ", log.run(), "'"));
  return notes;
}

}  // namespace keepup
