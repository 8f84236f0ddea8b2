#include "daemon/edit_steps.h"

#include "base/files.h"
#include "base/path.h"
#include "daemon/report_changes.h"

namespace keepup {

Strings EditSteps::begin(Edit edit, StepLabel label) {
  constexpr std::size_t most_open = 64;
  const std::lock_guard lock(mutex_);
  if (open_.size() >= most_open) open_.pop_front();
  // The tool also makes the folders that its file needs.
  for (const std::string& path : Strings(edit.paths)) {
    for (std::string folder = parent_of(path); !best_effort::exists(folder) && is_beneath(folder, root_);
         folder = parent_of(folder))
      add_unique(edit.paths, folder);
  }
  auto [checkpoint, while_idle] = workspace_.begin_command(edit.command, std::move(label));
  // Its files are named only once it is known to have been made.
  workspace_.will_write({edit.command, root_});
  Strings notes = report_changes(while_idle, root_, edit.gate->log());
  open_.push_back({std::move(edit), std::move(checkpoint)});
  return notes;
}

Strings EditSteps::end_if(const std::function<bool(const Edit&)>& is_over, bool was_made) {
  const std::lock_guard lock(mutex_);
  Strings notes;
  for (auto open = open_.begin(); open != open_.end();) {
    if (!is_over(open->edit)) {
      ++open;
      continue;
    }
    const auto [edit, checkpoint] = std::move(*open);
    open = open_.erase(open);
    for (const std::string& path : was_made ? edit.paths : Strings{})
      workspace_.has_written({edit.command, HostPath(path)});
    append_all(notes, report_changes(checkpoint->changes_since(true), root_, edit.gate->log()));
  }
  return notes;
}

Strings EditSteps::end(const std::string& call) {
  return end_if([&](const Edit& edit) { return edit.call == call; }, true);
}

void EditSteps::end_those_of(const std::string& actor) {
  end_if([&](const Edit& edit) { return edit.actor == actor; });
}

void EditSteps::end_all() {
  end_if([](const Edit& /*any*/) { return true; });
}

}  // namespace keepup
