#include "daemon/command.h"

#include <sys/wait.h>

#include <csignal>

#include "base/path.h"
#include "base/scope_exit.h"
#include "daemon/findings.h"
#include "daemon/missing_command.h"
#include "daemon/outcome.h"
#include "gate/advice.h"

namespace keepup {
namespace {

constexpr Duration tick(100);
constexpr Duration grace = std::chrono::seconds(2);

wire::Start start_message(const Call& call, const Sandbox& sandbox, const CommandSettings& settings) {
  const SandboxPlan& plan = sandbox.launched().plan;
  Environment variables = sandbox.container().image().variables;
  variables["USER"] = variables["LOGNAME"] = sandbox.container().user_name();
  variables["PWD"] = settings.folder;
  for (const auto& [name, value] : settings.variables) variables[name] = value;
  variables.emplace("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
  return {.argv = call.launch.command,
          .environment = to_entries(variables),
          .folder = settings.folder,
          .inheritance = call.launch.invocation.inheritance,
          .terminal = call.launch.terminal,
          .watch_programs = call.gate->policy().restricts_programs(),
          .watch_writes = plan.watches_writes(),
          .only_command = call.launch.action == wire::Action::run};
}

// For a user who signs: the state of the files that git changes with each commit or tag.
std::vector<std::optional<FileInfo>> signed_history(const SandboxPlan& plan) {
  std::vector<std::optional<FileInfo>> state;
  if (!plan.host.toolchain.git_signs) return state;
  Strings folders = plan.host.git.git_folders;
  add_unique(folders, child_of(plan.workspace, ".git"));
  for (const std::string& folder : folders) {
    for (const char* name : {"COMMIT_EDITMSG", "refs/heads", "refs/tags", "logs/HEAD", "reftable/tables.list"})
      state.push_back(best_effort::file_info(child_of(folder, name)));
  }
  return state;
}

// Follows one command from its start to its outcome.
class Supervision {
 public:
  Supervision(Call& call, Sandbox& sandbox, const CommandSettings& settings)
      : call_(call),
        sandbox_(sandbox),
        settings_(settings),
        command_(sandbox.start(start_message(call, sandbox, settings), call.streams, call.client, call.gate)) {
    call.streams.clear();
  }

  std::uint64_t command() const { return command_; }
  // What the guest said at the exit, if it said anything.
  const wire::Exited& last_words() const { return last_words_; }

  Outcome wait() {
    const Duration timeout = settings_.limits.timeout;
    const auto deadline = timeout.count() > 0 ? Clock::now() + timeout : Clock::time_point::max();
    for (auto next_tick = Clock::now() + tick;;) {
      const Happenings now = call_.client->collect(stopped_ ? next_tick : std::min(next_tick, deadline));
      if (now.started && !std::exchange(announced_, true)) {
        call_.client->link().send(wire::Running{settings_.limits.output},
                                  now.terminal ? std::vector{now.terminal.get()} : std::vector<int>{});
      }
      if (now.suspended && !now.exited && !stopped_) call_.client->link().send(wire::Suspended{});
      if (now.exited) last_words_ = *now.exited;
      if (stopped_ && (now.exited || !now.lost.empty())) return *stopped_;
      if (now.exited) return *now.exited;
      if (!now.lost.empty())
        return Lost{now.lost, now.lost == Sandbox::link_closed && sandbox_.container().ran_out_of_memory()};
      for (const wire::Signal& signal : now.signals) forward(signal);
      if (now.client_gone) stop(Stopped::caller_left);
      if (now.output_exceeded) stop(Stopped::output_limit);
      if (Clock::now() >= deadline) stop(Stopped::timeout);
      if (Clock::now() < next_tick) continue;
      next_tick = Clock::now() + tick;
      on_tick();
    }
  }

 private:
  // The signal goes first, so that a held call ends with the signal already pending.
  void forward(const wire::Signal& signal) {
    if (signal.number != 0) sandbox_.signal(command_, signal.number, signal.reach);
    if (contains(std::array{0, SIGINT, SIGTERM, SIGHUP, SIGQUIT}, signal.number)) call_.gate->cancel_held();
  }

  void stop(Stopped reason) {
    if (stopped_) return;
    stopped_ = reason;
    stopped_at_ = Clock::now();
    sandbox_.signal(command_, reason == Stopped::timeout ? SIGTERM : SIGKILL, wire::Reach::family);
    call_.gate->stop_holding();
  }

  void on_tick() {
    if (settings_.meanwhile) settings_.meanwhile();
    if (const std::string path = dropped_mask(sandbox_.launched().plan); !path.empty()) sandbox_.abandon_unmasked(path);
    if (stopped_ && Clock::now() - stopped_at_ > grace) sandbox_.signal(command_, SIGKILL, wire::Reach::family);
    if (stopped_ && Clock::now() - stopped_at_ > 3 * grace) sandbox_.abandon("a command in it could not be killed");
  }

  Call& call_;
  Sandbox& sandbox_;
  const CommandSettings& settings_;
  std::uint64_t command_;
  bool announced_ = false;
  wire::Exited last_words_;
  std::optional<Stopped> stopped_;
  Clock::time_point stopped_at_;
};

}  // namespace

void run_command(Call& call, const std::shared_ptr<Sandbox>& sandbox, CommandSettings settings) {
  Duration& timeout = settings.limits.timeout;
  if (const Duration shorter(call.launch.shorter_timeout_ms);
      shorter.count() > 0 && (timeout.count() == 0 || shorter < timeout))
    timeout = shorter;
  const SandboxPlan& plan = sandbox->launched().plan;
  const bool only_command = call.launch.action == wire::Action::run;
  const auto began = Clock::now();
  Gate& gate = *call.gate;
  const auto [before, while_idle] = sandbox->tripwire().begin();
  bool concluded = false;
  const ScopeExit on_failure([&] {
    if (!concluded) sandbox->tripwire().cancel();
  });
  for (const std::string& line : report_findings(while_idle, plan.workspace, gate)) call.client->tell(line);
  const auto history_before = signed_history(plan);
  call.client->link().send(wire::Starting{});
  Supervision supervision(call, *sandbox, settings);
  Outcome outcome = supervision.wait();

  gate.stop_holding();
  sandbox->writes().finish(supervision.command(), gate);
  if (const std::string path = dropped_mask(plan); !path.empty()) {
    sandbox->abandon_unmasked(path);
    outcome = Lost{sandbox->why_lost()};
  }
  const auto* exited = std::get_if<wire::Exited>(&outcome);
  if (exited == nullptr && !only_command) sandbox->signal(supervision.command(), SIGKILL, wire::Reach::family);
  if (exited == nullptr || WIFSIGNALED(exited->wait_status))
    sandbox->writes().git().remove_locks(supervision.command());
  // Nothing is reported while it may still change. A lost sandbox keeps its name, so that the next `exec` can say why.
  Strings closing_notes;
  if (only_command) closing_notes = call.daemon.retire(sandbox, "");
  if (only_command || !sandbox->why_lost().empty())
    std::ranges::move(sandbox->close(), std::back_inserter(closing_notes));
  sandbox->forget(supervision.command());

  Conclusion end =
      conclude(outcome, settings.limits, {call.launch.command.front(), settings.folder, plan.describe_image()});
  if (end.outcome == "not-found") {
    std::ranges::move(explain_missing(call.launch.command.front(), settings.folder,
                                      to_environment(call.launch.invocation.environment), plan),
                      std::back_inserter(end.notes));
  }
  std::ranges::move(limits_reached(supervision.last_words(), settings.limits, plan.home),
                    std::back_inserter(end.notes));
  std::ranges::move(sandbox->network().report(gate), std::back_inserter(end.notes));
  std::ranges::move(closing_notes, std::back_inserter(end.notes));
  if (signed_history(plan) != history_before) {
    end.notes.emplace_back(
        "warning: your git settings ask for signing, and no key is inside, so any commit or tag that this command made "
        "is unsigned; outside, 'git commit --amend --no-edit -S' or 'git rebase -f -S BASE' signs commits");
  }
  concluded = true;
  std::ranges::move(report_findings(sandbox->tripwire().end(before), plan.workspace, gate),
                    std::back_inserter(end.notes));
  if (only_command) sandbox->settle();
  std::ranges::move(explain_denials(gate.denials(), plan.profile, plan.workspace), std::back_inserter(end.notes));
  if (call.launch.fail_on_deny && end.status == 0 && !gate.denials().empty()) {
    end.status = exit_status::denied;
    end.notes.emplace_back("the command succeeded, but --fail-on-deny makes a denial a failure");
  }
  gate.finish(true, only_command);
  gate.note("exit", Json::object({{"status", end.status},
                                  {"outcome", end.outcome},
                                  {"duration_ms", std::chrono::ceil<Duration>(Clock::now() - began).count()}}));
  call.client->link().send(wire::Finished{end.status, end.notes, gate.settings().holder.run, end.outcome});
}

}  // namespace keepup
