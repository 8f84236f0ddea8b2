#include "daemon/check.h"

#include "daemon/launch.h"
#include "gate/check.h"
#include "gate/launch.h"

namespace keepup {
namespace {

wire::Checked verdict_of(const Gate& gate, const Denial& last) {
  const std::vector<Denial> denials = gate.denials();
  // A final refusal comes first: answering a request would not help.
  const auto first =
      std::ranges::min_element(denials, {}, [](const Denial& denial) { return !denial.ruling.pending.empty(); });
  const auto& [crossing, ruling, count] = first == denials.end() ? last : *first;
  return {.allowed = ruling.allowed,
          .id = gate.settings().redact(crossing).id(),
          .pending = ruling.pending,
          .reason = cat(ruling.reason, ruling.rule.empty() ? "" : cat(" (rule ", ruling.rule, ")")),
          .run = gate.settings().holder.run};
}

}  // namespace

void serve_check(Call& call) {
  try {
    const wire::Invocation& invocation = call.launch.invocation;
    const auto sandbox = call.launch.name.empty() ? nullptr : call.daemon.find(call.launch).sandbox;
    Configuration config =
        sandbox ? configuration_for(invocation, sandbox->launched()) : load_configuration(invocation);
    if (sandbox && !invocation.start_folder.empty()) config.site.folder = invocation.start_folder;
    const SandboxPlan plan = sandbox ? sandbox->launched().plan : plan_for(config);
    const std::string run = new_run_id();
    call.begin({plan.workspace, sandbox ? sandbox->launched().id : run, run}, config, plan.describe(), sandbox.get());
    if (sandbox) call.log_start(sandbox->container(), Json::object());

    bool asked = false;
    const bool admitted = admit_sandbox(*call.gate, config, invocation, asked) == Admission::admitted;
    wire::Checked verdict =
        verdict_of(*call.gate,
                   admitted ? decide_check(*call.gate, *call.check, call.launch.command, plan, config.site) : Denial{});
    verdict.shell = plan.uses_host_image() && best_effort::exists("/bin/bash") ? "bash" : "sh";
    call.gate->finish(verdict.allowed && call.check->uses_grants, !sandbox);
    call.client->link().send(verdict);
  } catch (const std::exception& error) {
    call.fail(error);
    throw;
  }
}

}  // namespace keepup
