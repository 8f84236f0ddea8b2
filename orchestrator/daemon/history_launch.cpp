#include "daemon/history_launch.h"

#include "daemon/report_changes.h"
#include "host/deep_search.h"
#include "plan/prepare.h"
#include "workspace/history/readiness.h"

namespace keepup {
namespace {

void save_for_launch(ProjectHistory& history, const SaveRules& rules, Client& client) {
  for (const std::string& note : save_workspace(history, {.launch_rules = &rules, .progress = progress_to(client)}))
    client.tell(note);
}

}  // namespace

SaveProgress progress_to(Client& client) {
  return [&client](const std::string& line) { client.link().send(wire::Notice{line, true}); };
}

HistorySetup set_up_history(SandboxSpec& spec, Histories& histories, Client& client) {
  HistorySetup setup{histories, spec.config.history};
  if (!spec.plan.stages_changes()) return setup;
  const wire::Invocation& call = spec.invocation;
  setup.stage = {spec.id, spec.name, call.folder, call.profile, call.overrides, call.trusted_digests};
  // A variable's value may be a secret, and has no bearing on `apply`.
  std::erase_if(setup.stage.overrides, [](const wire::Override& flag) { return flag.key.starts_with("env"); });
  if (spec.plan.is_remote()) return setup;
  try {
    require_recordable(spec.plan, spec.config.caller);
    ProjectHistory& history = *history_for(spec.plan, histories);
    const ProjectHistory::Turn turn(history);
    save_for_launch(history, save_rules_for(spec.plan, setup.limits), client);
    spec.config.stage_folder = setup.copy.emplace(history, history.rules(), progress_to(client)).folder();
  } catch (const Error& error) {
    throw error.at("cannot stage the workspace");
  }
  spec.plan = plan_for(spec.config);
  return setup;
}

std::future<void> read_workspace_ahead(const SandboxSpec& spec, Histories& histories, FirstTimes& searched,
                                       std::shared_ptr<Client> client) {
  const SandboxPlan& plan = spec.plan;
  if (plan.profile.stage && !plan.is_remote()) return {};
  if (!can_write_workspace(plan) && !plan.is_remote()) {
    // Such a sandbox needs no index, so its .env files have to be searched for.
    if (!searched.is_first(cat("dotenv files in ", plan.workspace))) return {};
    return std::async(std::launch::async, [plan, caller = spec.config.caller, client = std::move(client)] {
      Strings paths;
      for (auto& found :
           search_deep({child_of(plan.workspace, "**/.env"), child_of(plan.workspace, "**/.env.*")}, {plan.workspace}))
        append_all(paths, std::move(found.second));
      if (client->is_gone()) return;
      for (const std::string& note : notes_on_dotenv_files(paths, plan, caller)) client->tell(note);
    });
  }
  auto history = history_for(plan, histories);
  if (!plan.fence.is_boundary() || history->is_warm()) return {};
  return std::async(
      std::launch::async,
      [history = std::move(history), rules = save_rules_for(plan, spec.config.history), client = std::move(client)] {
        const ProjectHistory::Turn turn(*history);
        save_for_launch(*history, rules, *client);
      });
}

StepLabel step_label(const RunContext& run) {
  constexpr std::size_t longest_command = 1000;
  const RunLog& log = run.gate->log();
  const bool is_up = run.launch.action == wire::Action::up;
  const Strings& command = run.short_command.empty() ? run.launch.command : run.short_command;
  return {log.run(),
          is_up ? cat("(between the commands of ", run.launch.name, ")")
                : log.redact.line(command).substr(0, longest_command),
          [client = run.client](const wire::Notice& notice) { client->link().send(notice); },
          [gate = run.gate](const Step& step, const auto& changes) { log_step(step, changes, gate->log()); },
          [client = run.client] { return !client->is_gone(); }};
}

}  // namespace keepup
