#include "daemon/call.h"

#include <unistd.h>

#include "base/account.h"
#include "base/digest.h"
#include "gate/advice.h"
#include "plan/variables.h"
#include "store/log.h"

namespace keepup {

namespace {

void take_from_caller(const wire::Check& check, GateSettings& settings) {
  constexpr std::size_t longest_note = 500;
  if (!check.caller_run.empty()) settings.labels.set("caller_run", check.caller_run);
  if (!check.note.empty()) settings.labels.set("note", settings.redact(check.note).substr(0, longest_note));
  for (const std::string& id : check.approved) settings.answers[id] = true;
  for (const std::string& id : check.refused) settings.answers[id] = false;
}

}  // namespace

std::string new_run_id() { return random_hex(8); }

void Call::begin(const Holder& holder, const Configuration& config, Json sandbox, const Sandbox* up) {
  constexpr std::array actions{"run", "up", "exec", "check"};
  constexpr std::size_t longest_command = 8192;
  static const std::string user = user_name(geteuid());
  const Profile& profile = config.profile;
  sandbox.set("id", holder.sandbox).set("name", Json::or_null(launch.name));
  Json brief;
  for (const char* key : {"id", "name", "backend", "profile", "mode", "approval", "network"})
    brief.set(key, sandbox[key]);
  const Redactor own(profile, config.site.environment);
  own.merge(Redactor({}, to_environment(launch.invocation.environment)));
  const Redactor& redact = up != nullptr ? up->own_gate().settings().redact : own;
  redact.merge(own);
  GateSettings settings{holder, config.policy(true), profile.approval, profile.wait, brief, redact};
  if (!launch.thread.empty()) settings.labels.set("thread", launch.thread);
  if (check != nullptr) take_from_caller(*check, settings);
  gate = daemon.open_gate(std::move(settings), client, launch.can_prompt);

  const std::string line = redact.line(launch.command);
  Strings variables;
  for (const auto& entry : passed_variables(profile, config.site.environment)) variables.push_back(entry.first);
  append_record(gate->database(), holder.run, "run",
                Json::object({{"action", actions.at(static_cast<std::size_t>(launch.action))},
                              {"command", line.substr(0, longest_command)},
                              {"argv", line.size() > longest_command ? Json() : Json(redact(launch.command))},
                              {"workspace", holder.project},
                              {"user", user},
                              {"variables", variables},
                              {"sandbox", std::move(sandbox)}}));
}

void Call::refuse(Admission admission, const Configuration& config) const {
  const int status = admission == Admission::pending  ? exit_status::pending
                     : admission == Admission::denied ? exit_status::denied
                                                      : exit_status::failure;
  Strings notes = explain_denials(gate->denials(), config.profile, config.site.workspace);
  notes.emplace_back("the command was not started");
  gate->finish(false, owns_sandbox());
  gate->note("exit", Json::object({{"status", status}, {"outcome", "refused"}}));
  client->link().send(wire::Finished{status, notes, gate->settings().holder.run, "refused"});
}

void Call::fail(const std::exception& error) const {
  if (!gate) return;
  gate->finish(false, owns_sandbox());
  gate->note("exit", Json::object({{"status", exit_status::failure},
                                   {"outcome", "failed"},
                                   {"reason", gate->settings().redact(error.what())}}));
}

void Call::log_start(const Container& container, const Json& details) const {
  const Json sandbox = Json::object({{"container_id", container.id()}, {"image_id", container.image().id}});
  append_record(gate->database(), gate->settings().holder.run, "start",
                Json::object({{"sandbox", sandbox}}).merge(details));
}

}  // namespace keepup
