#include "daemon/command.h"

#include <sys/wait.h>

#include <csignal>

#include "daemon/history_launch.h"
#include "daemon/missing_command.h"
#include "daemon/outcome.h"
#include "daemon/report_changes.h"
#include "gate/advice.h"
#include "profile/recipe.h"

namespace keepup {

void run_command(RunContext& run, SandboxRegistry& sandboxes, const std::shared_ptr<SandboxSession>& sandbox,
                 CommandSettings settings) {
  Duration& timeout = settings.limits.timeout;
  if (const Duration shorter(run.launch.shorter_timeout_ms);
      shorter.count() > 0 && (timeout.count() == 0 || shorter < timeout))
    timeout = shorter;
  const SandboxPlan& plan = sandbox->spec().plan;
  const bool only_command = run.launch.has_one_command();
  Gate& gate = *run.gate;
  const std::uint64_t command = sandbox->new_command_number();
  const auto [checkpoint, while_idle] = sandbox->workspace().begin_command(command, step_label(run));
  if (run.client->is_gone()) throw Error("the caller left before the command started");
  const auto began = Clock::now();
  for (const std::string& line : report_changes(while_idle, plan.workspace, gate.log())) run.client->tell(line);
  run.report(wire::Starting{});
  Supervision supervision(run, *sandbox, settings, command);
  Ending ending = supervision.wait();

  if (RemoteWorkspace* remote = sandbox->remote()) ending = supervision.await_return(*remote, std::move(ending));
  gate.waiter().stop_holding();
  sandbox->writes().finish(command, gate);
  if (!sandbox->check_masks()) ending = Lost{sandbox->why_lost()};
  const auto* exited = std::get_if<wire::Exited>(&ending);
  if (exited == nullptr && !only_command) sandbox->signal(command, {SIGKILL, wire::Reach::family});
  if (exited == nullptr || WIFSIGNALED(exited->wait_status)) sandbox->writes().remove_git_locks(command);
  // Nothing is reported while it may still change. A lost sandbox keeps its name, so that the next `exec` can say why.
  Strings closing_notes;
  if (only_command) closing_notes = sandboxes.retire(sandbox, "");
  if (only_command || !sandbox->why_lost().empty()) append_all(closing_notes, sandbox->close());
  sandbox->forget(command);
  if (settings.afterwards) settings.afterwards();

  Conclusion end =
      conclude(ending, settings.limits, {run.launch.command.front(), settings.folder, plan.describe_image()});
  if (end.outcome == wire::Outcome::not_found) {
    if (const auto& agent = plan.profile.agent; agent && !agent->install.empty())
      end.notes.push_back(cat("  to install ", agent->description, ": ", agent->install));
    append_all(end.notes, explain_missing(run.launch.command.front(), settings.folder,
                                          to_environment(run.launch.invocation.environment), plan));
  }
  append_all(end.notes, limits_reached(supervision.exit_report(), settings.limits, plan.home.str()));
  append_all(end.notes, sandbox->network().report(gate.log()));
  append_all(end.notes, closing_notes);

  const ChangeSet changes = checkpoint->changes_since(supervision.exit_report().command == command);
  append_all(end.notes, report_changes(changes, plan.workspace, gate.log()));
  if (changes.status == exit_status::failure || end.status == 0) end.status = changes.status;
  if (only_command) sandbox->workspace().close();
  append_all(end.notes, explain_denials(gate.denials(), setting_of(plan)));
  if (run.launch.fail_on_deny && end.status == 0 && !gate.denials().empty()) {
    end.status = exit_status::denied;
    end.notes.emplace_back("the command succeeded, but --fail-on-deny makes a denial a failure");
  }
  gate.finish(true, only_command);
  gate.log().note(ExitEvent{end.status, end.outcome, std::chrono::ceil<Duration>(Clock::now() - began).count()});
  run.report(wire::Finished{end.status, end.notes, gate.log().run(), end.outcome, changes.counts});
}

}  // namespace keepup
