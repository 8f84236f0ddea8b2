#include "workspace/history/cleaning.h"

#include "base/path.h"
#include "host/cache_folder.h"
#include "workspace/history/expiry.h"
#include "workspace/stage/stage_copy.h"

namespace keepup {
namespace {

void remove_all_unneeded(ProjectHistory& history) {
  history.database().transaction(Database::Commit::buffered, [&] {
    for (const Step& step : history.steps().closed()) {
      if (!step.is_staged()) history.steps().remove(step);
    }
  });
  remove_spent_stages(history);
  remove_idle_copies(history);
  if (history.steps().unfinished().empty()) {
    history.steps().remove_tree_states(workspace_tree);
    history.forget_baseline(workspace_tree);
  }
  sweep_contents(history);
}

}  // namespace

void clean_history(ProjectHistory& history, bool dry_run, wire::HistoryReport& report) {
  const auto measure = [&] {
    return std::array{history.size(), cache_size(child_of(history.folder(), "stages")).value_or(0)};
  };
  const auto before = measure();
  if (!dry_run) remove_all_unneeded(history);
  const auto after = dry_run ? before : measure();
  report.disk.push_back({history.workspace(), "history", before[0], before[0] - after[0]});
  report.disk.push_back({history.workspace(), "stages", before[1], before[1] - after[1]});
  std::vector<Step> staged = history.steps().closed();
  std::erase_if(staged, [](const Step& step) { return step.kind == StepKind::outside; });
  drop_repeats(staged, [](const Step& step) { return step.stage.id; });
  for (const Step& step : staged) {
    if (step.is_staged())
      report.notes.push_back(cat("the stage of ", step.run, " in ", history.workspace(),
                                 " has not been applied, so it stays; 'keepup discard ", step.run, "' drops it"));
  }
}

void tend_history(ProjectHistory& history) {
  const HistoryLimits& limits = history.rules().limits;
  expire_steps(history, limits);
  remove_spent_stages(history);
  const std::int64_t used_ms =
      best_effort::file_info(workspace_note(history.folder())).value_or(FileInfo{}).modified_ns / 1'000'000;
  const bool is_unused =
      limits.keep_ms > 0 && now_ms() - used_ms > limits.keep_ms && history.steps().unfinished().empty();
  if (is_unused && std::ranges::all_of(history.steps().closed(), &Step::is_staged)) return remove_all_unneeded(history);
  make_room(history, 0);
  sweep_contents(history);
}

}  // namespace keepup
