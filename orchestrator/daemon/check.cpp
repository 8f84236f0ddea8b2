#include "daemon/check.h"

#include "daemon/history_launch.h"
#include "gate/check.h"
#include "gate/launch.h"
#include "plan/prepare.h"

namespace keepup {
namespace {

wire::Checked reply_for(Gate& gate, const DecidedCrossing& last) {
  const std::vector<DecidedCrossing> denials = gate.denials();
  // A final refusal comes first: answering a request would not help.
  const auto first = std::ranges::min_element(
      denials, {}, [](const DecidedCrossing& denial) { return !denial.decision.pending.empty(); });
  const auto& [crossing, decision, count] = first == denials.end() ? last : *first;
  return {.allowed = decision.allowed,
          .id = gate.log().redact(crossing).id(),
          .pending = decision.pending,
          .reason = cat(decision.reason, decision.rule.empty() ? "" : cat(" (rule ", decision.rule, ")")),
          .run = gate.log().run(),
          .is_explicit = decision.decided_by == DecidedBy::rule || decision.decided_by.is_person()};
}

// Opens a step for the files of the workspace that an agent's own tool is about to write.
Strings record_edit(const RunContext& run, SandboxSession& sandbox, Strings paths) {
  const wire::HookedCall& call = run.check->hooked;
  const HostPath& workspace = sandbox.spec().plan.workspace;
  sandbox.edits().end_those_of(call.actor);
  std::erase_if(paths, [&](const std::string& path) { return !is_beneath(path, workspace); });
  if (paths.empty()) return {};
  Strings shown;
  for (const std::string& path : paths) shown.push_back(relative_to(path, workspace));
  StepLabel label = step_label(run);
  label.command = run.gate->log().redact(cat(run.check->tool, ' ', some_of(shown)));
  return sandbox.edits().begin({call.id, call.actor, sandbox.new_command_number(), std::move(paths), run.gate},
                               std::move(label));
}

}  // namespace

void serve_check(RunContext& run, const SandboxRegistry& sandboxes) {
  try {
    const wire::Invocation& invocation = run.launch.invocation;
    const auto sandbox = run.launch.name.empty() ? nullptr : sandboxes.find(run.launch).sandbox;
    Configuration config = sandbox ? configuration_for(invocation, sandbox->spec()) : load_configuration(invocation);

    std::optional<SandboxPlan> fresh;
    const SandboxPlan& plan = sandbox ? sandbox->spec().plan : fresh.emplace(plan_for(config));
    if (!invocation.start_folder.empty()) config.caller.folder = invocation.start_folder;
    const std::string id = new_run_id();
    run.begin({plan.workspace, sandbox ? sandbox->spec().id : id, id}, config, describe(plan), sandbox.get());
    if (sandbox) run.log_start(sandbox->container());

    bool asked = false;
    const bool admitted = admit_sandbox(*run.gate, config, invocation, asked) == LaunchStatus::admitted;
    const CheckResult result =
        admitted ? decide_check(*run.gate, *run.check, run.launch.command, plan, config.caller) : CheckResult{};
    run.gate->log().flush();
    wire::Checked reply = reply_for(*run.gate, result.last);
    reply.is_fenced = plan.fence.is_boundary();
    if (sandbox && run.check->hooked.is_one)
      reply.notes = record_edit(run, *sandbox, reply.allowed ? result.writes : Strings{});
    reply.shell = plan.uses_host_image() && best_effort::exists("/bin/bash") ? "bash" : "sh";
    run.gate->finish(reply.allowed && run.check->spends_grants, !sandbox);
    run.client->link().send(reply);
  } catch (const std::exception& error) {
    run.fail(error);
    throw;
  }
}

}  // namespace keepup
