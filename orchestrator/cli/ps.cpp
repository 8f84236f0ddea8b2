#include "cli/command.h"
#include "cli/context.h"
#include "cli/report.h"
#include "digest/state_names.h"
#include "store/approvals.h"
#include "store/json_forms.h"
#include "store/registry.h"

namespace keepup::cli {
namespace {

int list_running(const Arguments& arguments) {
  const Environment environment = current_environment();
  std::vector<LiveSandbox> sandboxes = live_sandboxes(folders_of(environment).state, ci_job(environment));
  std::ranges::sort(sandboxes, {}, &LiveSandbox::started);
  const std::vector<Approval> pending = list_approvals(*open_database(), false);
  Json::List all;
  Table rows{{"SANDBOX", "PROFILE", "NETWORK", "STARTED", "REQUESTS", "PROJECT", "COMMAND"}};
  for (const LiveSandbox& one : sandboxes) {
    const SandboxSummary& summary = one.summary;
    const auto requests = std::ranges::count_if(
        pending, [&](const Approval& approval) { return approval.request.sandbox.id == summary.id; });
    all.push_back(to_json(one).set("requests", requests));
    rows.push_back({summary.name.empty() ? summary.id : summary.name, summary.profile, summary.network, one.started,
                    cat(requests), one.workspace, one.command.empty() ? "-" : abridged(one.command, 60)});
  }
  arguments.has("--json") ? print_json(all) : sandboxes.empty() ? print_line("nothing is running") : print_table(rows);
  return 0;
}

}  // namespace

Commands ps_commands() {
  return {{"ps", "List the sandboxes that are running", "keepup ps", list_running, {json_option()}}};
}

}  // namespace keepup::cli
