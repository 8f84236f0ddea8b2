#include "daemon/run_context.h"

#include <unistd.h>

#include "base/account.h"
#include "base/random.h"
#include "gate/advice.h"
#include "plan/variables.h"

namespace keepup {

namespace {

void take_from_caller(const wire::Check& check, GateSettings& settings) {
  constexpr std::size_t longest_note = 500;
  settings.labels.caller_run = check.caller_run;
  settings.labels.note = settings.redact(check.note).substr(0, longest_note);
  for (const std::string& id : check.approved) settings.answers[id] = true;
  for (const std::string& id : check.refused) settings.answers[id] = false;
}

}  // namespace

std::string new_run_id() { return random_hex(8); }

void RunContext::begin(const RunIdentity& identity, const Configuration& config, SandboxDescription sandbox,
                       const SandboxSession* up) {
  constexpr std::size_t longest_command = 8192;
  static const std::string user = user_name(geteuid());
  const Profile& profile = config.profile;
  sandbox.summary.id = identity.sandbox;
  sandbox.summary.name = launch.name;
  const Redactor own(profile, config.caller.environment);
  own.merge(Redactor({}, to_environment(launch.invocation.environment)));
  const Redactor& redact = up != nullptr ? up->own_gate().log().redact : own;
  redact.merge(own);
  sandbox.image = redact.in_names_of(profile, sandbox.image);
  GateSettings settings{identity, config.policy(true),      profile.approval, profile.wait, sandbox.summary,
                        redact,   {.thread = launch.thread}};
  if (check != nullptr) take_from_caller(*check, settings);
  settings.on_request = notifier.for_run(config, [told = client](const std::string& line) { told->tell(line); });
  gate = std::make_shared<Gate>(state.database(), std::move(settings), client);
  const std::shared_ptr<AnswerWaiter> waiter(gate, &gate->waiter());
  client->attend(waiter, launch.can_prompt);
  waiters.add(waiter);

  const std::string line = redact.line(launch.command);
  Strings variables;
  for (const auto& entry : passed_variables(profile, config.caller.environment)) variables.push_back(entry.first);
  gate->log().queue(
      RunEvent{.action = launch.action,
               .command = line.substr(0, longest_command),
               .argv = line.size() > longest_command ? std::nullopt : std::optional(redact(launch.command)),
               .workspace = identity.project,
               .user = user,
               .variables = std::move(variables),
               .sandbox = std::move(sandbox)});
}

void RunContext::report(const wire::ToClient& news, const std::vector<int>& fds) {
  if (!is_setup()) {
    client->link().send(news, fds);
  } else if (const auto* finished = std::get_if<wire::Finished>(&news)) {
    kept_ending = *finished;
  }
}

void RunContext::refuse(LaunchStatus launch_status, const Configuration& config) {
  const int status = launch_status == LaunchStatus::pending  ? exit_status::pending
                     : launch_status == LaunchStatus::denied ? exit_status::denied
                                                             : exit_status::failure;
  Strings notes = explain_denials(gate->denials(), {config.profile.sandbox_mode, config.caller.workspace});
  if (!is_setup()) notes.emplace_back("the command was not started");
  gate->finish(false, owns_sandbox());
  gate->log().note(ExitEvent{status, wire::Outcome::refused});
  report(wire::Finished{status, notes, gate->log().run(), wire::Outcome::refused});
}

void RunContext::fail(const std::exception& error) const {
  if (!gate) return;
  gate->finish(false, owns_sandbox());
  gate->log().note(ExitEvent{
      .status = exit_status::failure, .outcome = wire::Outcome::failed, .reason = gate->log().redact(error.what())});
}

void RunContext::log_start(const RunningSandbox& container, StartEvent event) const {
  event.sandbox = {container.id(), container.image().id, container.location()};
  gate->log().queue(std::move(event));
}

}  // namespace keepup
