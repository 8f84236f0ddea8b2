#include "workspace/history/expiry.h"

namespace keepup {
namespace {

void remove_steps(ProjectHistory& history, std::span<const Step> steps) {
  if (steps.empty()) return;
  history.database().transaction(Database::Commit::buffered, [&] {
    for (const Step& step : steps) history.steps().remove(step);
  });
  history.needs_sweep = true;
}

}  // namespace

void expire_steps(ProjectHistory& history, const HistoryLimits& limits) {
  if (limits.keep_ms > 0) remove_steps(history, history.steps().older_than((now_ms() - limits.keep_ms) * 1000));
}

void remove_spent_stages(ProjectHistory& history) {
  std::vector<Step> steps = history.steps().closed();
  std::set<std::string> wanted{""};
  for (const Step& step : history.steps().unfinished()) wanted.insert(step.stage.id);
  for (const Step& step : steps) {
    if (step.kind != StepKind::outside) wanted.insert(step.stage.id);
  }
  std::erase_if(steps, [&](const Step& step) { return wanted.contains(step.stage.id); });
  remove_steps(history, steps);
}

std::int64_t make_room(ProjectHistory& history, std::int64_t bytes) {
  const std::int64_t most = history.rules().limits.max_size;
  const auto fits = [&] { return most == 0 || history.size() + bytes <= most; };
  // What could never fit must not push anything out, or a run could have its predecessors forgotten by writing junk.
  if (bytes > most || fits()) return 0;
  sweep_contents(history);
  std::vector<Step> steps = history.steps().closed();
  const auto is_listed = [](const Step& step) { return step.kind != StepKind::outside; };
  std::set<std::string> spared;
  for (const Step& step : history.steps().unfinished()) spared.insert(step.run);
  if (const auto newest = std::ranges::find_if(steps, is_listed); newest != steps.end()) spared.insert(newest->run);
  std::erase_if(steps, [&](const Step& step) { return step.is_staged() || spared.contains(step.run); });

  std::int64_t removed = 0;
  // A sweep reads the whole database, so steps go an eighth at a time.
  const std::size_t batch = steps.size() / 8 + 1;
  for (std::span<const Step> left = steps; !left.empty() && !fits();) {
    const std::span<const Step> oldest = left.last(std::min(batch, left.size()));
    remove_steps(history, oldest);
    sweep_contents(history);
    removed += std::ranges::count_if(oldest, is_listed);
    left = left.first(left.size() - oldest.size());
  }
  return removed;
}

void sweep_contents(ProjectHistory& history) {
  history.needs_sweep = false;
  BlobIds wanted;
  std::vector<BlobId> borrowed;
  history.steps().for_each_state([&](const FileState& state) {
    if (!state.has_content() || !state.is_kept()) return;
    wanted.emplace(bytes_in(state.id));
    if (state.keeping == Keeping::borrowed) borrowed.push_back(state.id);
  });
  history.contents().remove_all_but(wanted, borrowed);
  history.database().shrink();
}

}  // namespace keepup
