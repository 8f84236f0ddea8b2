#include "daemon/supervision.h"

#include <csignal>
#include <future>

#include "daemon/remote/remote_workspace.h"
#include "plan/shell.h"
#include "profile/project/interpolation.h"
#include "wire/setup_arguments.h"

namespace keepup {
namespace {

constexpr Duration tick(100);
constexpr Duration grace = std::chrono::seconds(2);

bool asks_to_stop(const wire::Signal& signal) {
  return contains(std::array{0, SIGINT, SIGTERM, SIGHUP, SIGQUIT}, signal.number);
}

Strings setup_command(const SandboxPlan& plan, const Environment& variables) {
  Strings argv{wire::guest_program, "setup", plan.setup.links_kept_home ? plan.home.str() : ""};
  for (const std::string& word : wire::setup_arguments(plan.profile.setup.steps))
    argv.push_back(plan.profile.devcontainer.empty() ? word : with_image_variables(word, variables));
  return argv;
}

wire::Start start_message(const RunContext& run, const SandboxSession& sandbox, const CommandSettings& settings,
                          std::uint64_t command) {
  const SandboxPlan& plan = sandbox.spec().plan;
  const std::string folder = plan.start_folder(settings.folder);
  Environment variables = sandbox.container().variables_for(settings.variables, folder);
  Strings argv = run.is_setup() ? setup_command(plan, variables) : run.launch.command;
  keep_folder(argv, run.launch.conversation);
  if (run.launch.terminal.input) set_up_shell(argv, variables, plan);
  return {.command = command,
          .argv = std::move(argv),
          .environment = to_entries(variables),
          .folder = folder,
          .inheritance = run.launch.invocation.inheritance,
          .terminal = run.launch.terminal,
          .watch_programs = run.gate->policy().restricts_programs(),
          .watch_writes = plan.fence.holds_writes(),
          .only_command = run.launch.has_one_command()};
}

}  // namespace

Supervision::Supervision(RunContext& run, SandboxSession& sandbox, const CommandSettings& settings,
                         std::uint64_t command)
    : run_(run), sandbox_(sandbox), settings_(settings), command_(command) {
  sandbox.start(start_message(run, sandbox, settings, command), run.streams, run.client, run.gate);
  run.streams.clear();
}

Ending Supervision::wait() {
  const Duration timeout = settings_.limits.timeout;
  const auto deadline = timeout.count() > 0 ? began_ + timeout : Clock::time_point::max();
  for (auto next_tick = Clock::now() + tick;;) {
    const CommandState now = run_.client->collect(stopped_ ? next_tick : std::min(next_tick, deadline));
    if (now.started && !std::exchange(announced_, true)) {
      run_.report(wire::Running{settings_.limits.output, sandbox_.remote() != nullptr},
                  now.terminal ? std::vector{now.terminal.get()} : std::vector<int>{});
    }
    if (now.suspended && !now.exited && !stopped_) run_.report(wire::Suspended{});
    if (now.exited) exit_report_ = *now.exited;
    if (stopped_ && (now.exited || !now.lost.empty())) return *stopped_;
    if (now.exited) return *now.exited;
    if (!now.lost.empty())
      return Lost{now.lost, now.lost == SandboxSession::link_closed && sandbox_.container().ran_out_of_memory()};
    for (const wire::Signal& signal : now.signals) forward(signal);
    if (now.client_gone) stop(Stopped::caller_left);
    if (now.output_exceeded) stop(Stopped::output_limit);
    if (Clock::now() >= deadline) stop(Stopped::timeout);
    if (Clock::now() < next_tick) continue;
    next_tick = Clock::now() + tick;
    on_tick();
  }
}

// The first signal ends any question and the wait for a slow reader. Only a later one gives the changes up, since two
// in quick succession were both meant for the command.
Ending Supervision::await_return(RemoteWorkspace& workspace, Ending ending) {
  constexpr Duration glance(20);
  if (exit_report_.command != command_) return ending;
  Gate& gate = *run_.gate;
  gate.waiter().cancel_held();
  const std::future<void> returning = std::async(std::launch::async, [&] { workspace.bring_back(command_, gate); });
  wire::Link& link = sandbox_.container().link().untyped();
  std::optional<Clock::time_point> interrupted_at;
  const auto patient_until =
      std::max(Clock::now(), began_ + settings_.limits.timeout) + RemoteWorkspace::longest_return;
  for (bool wants_output = true; returning.wait_for(glance) != std::future_status::ready ||
                                 (wants_output && !link.await_streams(command_, glance));) {
    const CommandState now = run_.client->collect(Clock::now());
    if ((now.client_gone || settings_.limits.timeout.count() > 0) && Clock::now() > patient_until) workspace.give_up();
    const bool is_interrupted = std::ranges::any_of(now.signals, asks_to_stop);
    if (is_interrupted && interrupted_at && Clock::now() - *interrupted_at > grace)
      sandbox_.abandon("it was interrupted while its changes were coming back");
    if (is_interrupted && !interrupted_at) interrupted_at = Clock::now();
    if (!is_interrupted && !now.client_gone && now.lost.empty()) continue;
    if (!now.lost.empty() && !link.await_streams(command_, {})) ending = Lost{now.lost};
    gate.waiter().stop_holding();
    wants_output = false;
  }
  return ending;
}

// The signal goes first, so that a held call ends with the signal already pending.
void Supervision::forward(const wire::Signal& signal) {
  if (signal.number != 0) sandbox_.signal(command_, signal);
  if (asks_to_stop(signal)) run_.gate->waiter().cancel_held();
}

void Supervision::stop(Stopped reason) {
  if (stopped_) return;
  stopped_ = reason;
  stopped_at_ = Clock::now();
  sandbox_.signal(command_, {reason == Stopped::timeout ? SIGTERM : SIGKILL, wire::Reach::family});
  run_.gate->waiter().stop_holding();
}

void Supervision::on_tick() {
  if (settings_.meanwhile) settings_.meanwhile();
  sandbox_.check_masks();
  if (stopped_ && Clock::now() - stopped_at_ > grace) sandbox_.signal(command_, {SIGKILL, wire::Reach::family});
  if (stopped_ && Clock::now() - stopped_at_ > 3 * grace) sandbox_.abandon("a command in it could not be killed");
}

}  // namespace keepup
