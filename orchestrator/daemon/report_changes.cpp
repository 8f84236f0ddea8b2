#include "daemon/report_changes.h"

#include <unistd.h>

#include "base/account.h"

namespace keepup {

Strings report_changes(const ChangeSet& changes, const std::string& workspace, const RunLog& log) {
  constexpr std::size_t most_shown = 20;
  Strings notes = changes.notes;
  if (changes.has_unsigned_history) {
    notes.emplace_back(
        "warning: your git settings ask for signing, and no key is inside, so any commit or tag that this command made "
        "is unsigned; outside, 'git commit --amend --no-edit -S' or 'git rebase -f -S BASE' signs commits, and "
        "--ssh-agent lets them be signed inside");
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

void log_step(const Step& step, const std::vector<wire::ListedChange>& changes, const RunLog& log) {
  constexpr std::size_t most_logged = 1000;
  ChangesEvent event{step.id, step.is_staged(), std::ssize(changes), changes, step.refs};
  if (event.changes.size() > most_logged) {
    std::ranges::stable_sort(event.changes, std::greater(), &wire::ListedChange::is_protected);
    event.changes.resize(most_logged);
  }
  event.refs.resize(std::min(event.refs.size(), most_logged));
  for (wire::ListedChange& change : event.changes) change.path = log.redact(change.path);
  for (auto& [name, before, after] : event.refs) {
    for (std::string* text : {&name, &before, &after}) *text = log.redact(*text);
  }
  log.note(event);
}

HistoryEvent history_event(const char* action, const wire::HistoryReport& report, const std::string& workspace) {
  HistoryEvent event{
      .action = action, .made_step = report.made_step, .project = workspace, .user = user_name(geteuid())};
  for (const wire::StepSummary& step : report.steps) event.steps.push_back(step.id);
  return event;
}

}  // namespace keepup
