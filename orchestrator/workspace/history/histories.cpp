#include "workspace/history/histories.h"

#include "digest/state_names.h"
#include "workspace/history/cleaning.h"
#include "workspace/stage/stage_copy.h"

namespace keepup {

std::shared_ptr<ProjectHistory> Histories::of(const std::string& workspace, bool keeps_content) {
  const std::lock_guard lock(mutex_);
  Open& open = open_[{workspace, keeps_content}];
  if (!open.history)
    open.history =
        std::make_shared<ProjectHistory>(workspace, keeps_content ? history_folder(folders_, workspace) : "");
  open.last_used = Clock::now();
  return open.history;
}

bool Histories::exists_for(const std::string& workspace) const { return exists(history_folder(folders_, workspace)); }

Strings Histories::all_workspaces() const {
  const std::string projects = parent_of(project_folder(folders_, "/"));
  Strings workspaces;
  for (const std::string& name : list_folder(projects)) {
    const std::string folder = cat(projects, '/', name, "/history");
    std::string workspace = best_effort::read_file(workspace_note(folder));
    if (history_folder(folders_, workspace) == folder) workspaces.push_back(std::move(workspace));
  }
  return workspaces;
}

void Histories::add(const std::shared_ptr<Recorder>& recorder) {
  const std::lock_guard lock(mutex_);
  recorders_.push_back(recorder);
}

std::vector<std::shared_ptr<Recorder>> Histories::live_recorders() {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<Recorder>> live;
  std::erase_if(recorders_, [&](const auto& weak) { return !live.emplace_back(weak.lock()); });
  std::erase(live, nullptr);
  return live;
}

bool Histories::is_recording(const std::string& workspace) {
  return std::ranges::any_of(live_recorders(),
                             [&](const auto& one) { return one->workspace() == workspace && one->is_recording(); });
}

std::vector<Step> Histories::cut(const std::string& workspace, const std::string& message) {
  std::vector<Step> steps;
  for (const auto& recorder : live_recorders()) {
    if (recorder->workspace() == workspace) append_all(steps, recorder->cut(message));
  }
  return steps;
}

void Histories::cut_background(const std::string& workspace) {
  for (const auto& recorder : live_recorders()) {
    if (recorder->workspace() == workspace) recorder->cut_background();
  }
}

// Once a day that is every history, so that steps also expire in a project that is never used again.
Strings Histories::due_for_upkeep(const std::vector<std::shared_ptr<ProjectHistory>>& open) const {
  const std::string stamp = child_of(parent_of(project_folder(folders_, "/")), "tended");
  const std::int64_t tended_ms = best_effort::file_info(stamp).value_or(FileInfo{}).modified_ns / 1'000'000;
  if (now_ms() - tended_ms > Duration(std::chrono::days(1)).count() && best_effort::exists(parent_of(stamp))) {
    write_file(stamp, "", 0600);
    return all_workspaces();
  }
  Strings workspaces;
  for (const auto& history : open) {
    if (history->keeps_content() && history->needs_sweep.exchange(false)) workspaces.push_back(history->workspace());
  }
  return workspaces;
}

void Histories::tick(bool is_idle, const std::function<void(const std::exception&)>& on_failure) {
  constexpr Duration longest_unused = std::chrono::minutes(10);
  std::vector<std::shared_ptr<ProjectHistory>> open;
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(open_, [&](const auto& entry) {
      return entry.second.history.use_count() == 1 && Clock::now() - entry.second.last_used > longest_unused;
    });
    for (const auto& entry : open_) open.push_back(entry.second.history);
  }
  for (const auto& history : open) history->beat();
  const auto attempt = [on_failure](const std::function<void()>& work) {
    try {
      work();
    } catch (const std::exception& error) {
      on_failure(error);
    }
  };
  if (auto recorders = live_recorders(); !recorders.empty()) {
    cutting_.start([attempt, recorders = std::move(recorders)] {
      for (const auto& recorder : recorders) attempt([&] { recorder->cut_if_quiet(); });
    });
  }
  for (const auto& history : open) {
    if (!upkeep_.wait_idle({}) || !history->has_used_copy.exchange(false)) continue;
    upkeep_.start([attempt, history] {
      attempt([&] {
        const ProjectHistory::Turn turn(*history);
        check_idle_copies(*history);
      });
    });
  }
  if (!is_idle || !upkeep_.wait_idle({})) return;
  attempt([&] {
    const Strings due = due_for_upkeep(open);
    if (due.empty()) return;
    upkeep_.start([this, attempt, due] {
      for (const std::string& workspace : due) {
        attempt([&] {
          if (!exists_for(workspace)) return;
          const auto history = of(workspace);
          const ProjectHistory::Turn turn(*history);
          tend_history(*history);
        });
      }
    });
  });
}

}  // namespace keepup
