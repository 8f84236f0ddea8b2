#include "base/names.h"
#include "cli/command.h"
#include "cli/context.h"
#include "cli/report.h"
#include "client/session.h"
#include "digest/state_names.h"
#include "profile/recipe.h"
#include "store/approvals.h"
#include "store/registry.h"
#include "team/published.h"

namespace keepup::cli {
namespace {

enum class Completed { profiles, agents, sandboxes, requests, grants, steps, stages };
constexpr std::array<std::string_view, 7> names_of(Completed /*tag*/) {
  return {"profiles", "agents", "sandboxes", "requests", "grants", "steps", "stages"};
}

template <class Items, class Name>
Strings each_name(const Items& items, Name name) {
  Strings names;
  for (const auto& item : items) names.push_back(std::invoke(name, item));
  return names;
}

Strings choices_of(Completed kind, const Arguments& arguments) {
  const Caller caller = current_caller();
  if (kind == Completed::profiles) return each_name(list_profiles(caller), &CatalogEntry::name);
  if (kind == Completed::agents) return recipe_names(caller);
  if (kind == Completed::sandboxes)
    return each_name(live_sandboxes(caller.folders.state, ci_job(caller.environment)),
                     [](const LiveSandbox& one) { return one.summary.name; });
  if (kind == Completed::requests) return each_name(list_approvals(*open_database(), false), &Approval::short_id);
  if (kind == Completed::grants) return each_name(list_grants(*open_database()), &Grant::short_id);
  return each_name(attend_history({.invocation = invocation_of(arguments)}).report.steps,
                   [&](const wire::StepSummary& step) {
                     return kind == Completed::steps ? step.id : step.is_staged ? step.run : "";
                   });
}

int print_choices(const Arguments& arguments) {
  Strings names = choices_of(parse_name<Completed>(arguments.operand, "kind"), arguments);
  drop_repeats(names);
  // The shell expands these words, and a repository chooses its profiles' names.
  for (const std::string& name : names) {
    if (is_plain_name(name)) print_line(name);
  }
  return 0;
}

}  // namespace

Commands completion_commands() {
  return {{"complete",
           "List profiles, agents, sandboxes, requests, grants, steps or stages, for completion",
           "keepup complete profiles",
           print_choices,
           {},
           "KIND"}};
}

}  // namespace keepup::cli
