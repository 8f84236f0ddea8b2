#include "workspace/history/selection.h"

namespace keepup {
namespace {

template <class Test>
std::vector<Step> steps_where(const std::vector<Step>& steps, Test test) {
  std::vector<Step> found;
  std::ranges::copy_if(steps, std::back_inserter(found), test);
  return found;
}

std::vector<Step> steps_named(const std::vector<Step>& steps, const std::string& reference) {
  const std::string start = lower(reference);
  std::set<std::string> ids;
  for (const Step& step : steps) {
    for (const std::string* id : {&step.id, &step.run}) {
      if (id->starts_with(start)) ids.insert(*id);
    }
  }
  if (ids.size() > 1)
    throw Error(cat("'", reference, "' is the start of ", ids.size(), " ids"), "give more of it; see 'keepup history'");
  if (ids.empty()) return {};
  return steps_where(steps, [&](const Step& step) { return ids.contains(step.id) || ids.contains(step.run); });
}

std::vector<Step> whole_stage(const std::vector<Step>& steps, const Step& one) {
  return steps_where(steps, [&](const Step& step) { return step.stage.id == one.stage.id; });
}

std::vector<Step> steps_of_sandbox(const std::vector<Step>& steps, const std::string& name) {
  return steps_where(steps, [&](const Step& step) { return step.stage.name == name || step.stage.id == name; });
}

std::vector<Step> default_steps(const std::vector<Step>& steps, bool all) {
  const auto is_wanted = [&](const Step& step) {
    return step.kind != StepKind::outside && step.kind != StepKind::undo &&
           (all ? step.undone != Undone::wholly : step.undone == Undone::no);
  };
  const auto newest = std::ranges::find_if(steps, is_wanted);
  if (newest == steps.end()) return {};
  if (newest->is_staged()) return whole_stage(steps, *newest);
  return steps_where(steps,
                     [&](const Step& step) { return step.run == newest->run && !step.is_staged() && is_wanted(step); });
}

std::vector<Step> referred_steps(const std::vector<Step>& steps, const wire::HistoryRequest& request) {
  if (request.step.empty()) return default_steps(steps, request.all);
  if (request.step == "last") {
    const auto newest = std::ranges::find_if(steps, [](const Step& step) { return step.kind != StepKind::outside; });
    return newest == steps.end() ? std::vector<Step>() : std::vector{*newest};
  }
  std::vector<Step> named = steps_named(steps, request.step);
  if (named.empty()) named = steps_of_sandbox(steps, request.step);
  if (named.empty()) {
    throw Error(cat("this project's history has no step or run '", request.step, "'"),
                "see 'keepup history'; a run that changed nothing has no step, and paths go after '--'");
  }
  // A stage that was applied in part has steps of both sorts.
  const bool wants_staged = request.verb == wire::HistoryVerb::diff;
  const auto preferred = steps_where(named, [&](const Step& step) { return step.is_staged() == wants_staged; });
  if (preferred.empty()) return named;
  // A run stands for all of its stage, as it does for `apply`.
  const bool is_one_step = preferred.front().id.starts_with(lower(request.step));
  return wants_staged && !is_one_step ? whole_stage(steps, preferred.front()) : preferred;
}

}  // namespace

std::vector<Step> select_steps(const std::vector<Step>& steps, const wire::HistoryRequest& request) {
  std::vector<Step> chosen = referred_steps(steps, request);
  if (!request.since || chosen.empty()) return chosen;
  const Step& first = chosen.back();
  return steps_where(steps, [&](const Step& step) {
    return step.stage.id == first.stage.id &&
           std::tie(step.ended_us, step.number) >= std::tie(first.ended_us, first.number);
  });
}

std::vector<Step> select_stage(const std::vector<Step>& steps, const std::string& reference) {
  const std::vector<Step> staged =
      steps_where(steps, [](const Step& step) { return step.is_staged() && step.kind != StepKind::outside; });
  if (reference.empty() || reference == "last") return staged.empty() ? staged : whole_stage(steps, staged.front());
  std::vector<Step> named = steps_of_sandbox(staged, reference);
  if (named.empty()) named = steps_named(staged, reference);
  if (named.empty()) {
    throw Error(cat("this project has no stage '", reference, "'"),
                "see 'keepup history'; it may have been applied or discarded, or have changed nothing");
  }
  return whole_stage(steps, named.front());
}

}  // namespace keepup
