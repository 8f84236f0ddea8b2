#include <fcntl.h>

#include "base/path.h"
#include "cli/context.h"
#include "cli/report.h"
#include "client/connect.h"
#include "client/session.h"
#include "client/terminal.h"
#include "gate/redactor.h"
#include "plan/prepare.h"
#include "plan/remote.h"
#include "profile/commands.h"
#include "profile/keys.h"
#include "store/json_forms.h"

namespace keepup::cli {
namespace {

constexpr const char* bypass_flag = "--dangerously-bypass-approvals-and-sandbox";

void print_plan(const Json& plan) {
  Table rows{{"command", shell_line(plan["command"].strings())}, {"sandbox", parse_sandbox_summary(plan).text()}};
  for (const char* key : {"image", "workspace", "cwd", "user"}) rows.push_back({key, plan[key].plain()});
  for (const Json& mount : plan["mounts"].list())
    rows.push_back({"mount", cat(mount["access"].text(), ' ', mount["path"].text(), " (", mount["role"].text(), ")")});
  for (const auto& [name, limit] : plan["limits"].members()) {
    const bool is_size = name != "pids" && name != "cpus" && name != "timeout_ms";
    if (!limit.is_null())
      rows.push_back({"limit", cat(name, ' ', is_size ? format_size(limit.integer()) : limit.dump())});
  }
  if (!plan["opened_hosts"].list().empty())
    rows.push_back({"TLS", cat("opened for ", join(plan["opened_hosts"].strings(), ", "))});
  for (const std::string& step : plan["setup"]["run"].strings()) rows.push_back({"setup", step});
  if (!plan["setup"]["allowed_domains"].list().empty())
    rows.push_back({"setup hosts", join(plan["setup"]["allowed_domains"].strings(), " ")});
  for (const auto& [name, service] : plan["services"].members()) {
    const std::string what = join(split(cat(service["image"].text(), '\n', service["command"].text()), '\n'), " ");
    rows.push_back({"service", cat(name, ": ", what, " [", join(service["ports"].strings(), ", "), ']')});
  }
  for (const char* key : {"variables", "widens", "above_ceiling"}) {
    if (!plan[key].list().empty()) rows.push_back({key, join(plan[key].strings(), " ")});
  }
  print_table(rows);
}

Json setup_json(const ProjectSetup& setup, const Redactor& redact) {
  Strings steps;
  for (const SetupStep& step : setup.steps) steps.push_back(redact(step_line(step)));
  return Json::object({{"run", steps}, {"inputs", setup.inputs}, {"allowed_domains", texts_of(setup.allowed_hosts)}});
}

Json services_json(const Profile& profile, const Redactor& redact) {
  Json all = Json::object();
  for (const auto& [name, service] : profile.services) {
    Strings ports;
    for (const PortPair& pair : service.ports) ports.push_back(pair.text());
    all.set(name, Json::object({{"image", Json::or_null(redact(service.image))},
                                {"command", Json::or_null(redact(service.command))},
                                {"ports", ports},
                                {"depends_on", service.depends_on}}));
  }
  return all;
}

int dry_run(const Arguments& arguments, const wire::Invocation& invocation) {
  if (invocation.bypass) throw Error(cat("--dry-run has no plan to print with ", bypass_flag), "drop one of the two");
  Configuration config = load_configuration(invocation);
  locate_engine(config);
  const SandboxPlan plan = plan_for(config);
  Strings variables;
  for (const auto& entry : plan.variables) variables.push_back(entry.first);
  const Redactor redact(config.profile, config.caller.environment);
  const Strings command = redact(command_or_default(arguments.command, plan));
  SandboxDescription sandbox = describe(plan);
  const Profile& profile = config.profile;
  sandbox.image = redact.in_names_of(profile, sandbox.image);
  const Json report = to_json(sandbox).merge(
      Json::object({{"command", command},
                    {"workspace", plan.workspace.str()},
                    {"cwd", plan.host.cwd},
                    {"user", cat(plan.host.user.uid, ':', plan.host.user.gid)},
                    {"variables", variables},
                    {"remote", plan.is_remote()},
                    {"setup", setup_json(plan.profile.setup, redact)},
                    {"services", services_json(plan.profile, redact)},
                    {"not_applied", config.not_applied},
                    {"widens", redact.in_names_of(profile, texts_of(config.escalations))},
                    {"above_ceiling", redact.in_names_of(profile, texts_of(config.ceiling.exceeded_by(profile)))},
                    {"trusted", check_trust(config, invocation)}}));
  arguments.has("--json") ? print_json(report) : print_plan(report);
  return 0;
}

// A sandbox may have left a symlink at this name, for a later run to write through.
Fd open_events(const std::string& path) {
  const int follow = path.starts_with("/dev/") && !path.starts_with("/dev/shm/") ? 0 : O_NOFOLLOW | O_TRUNC;
  Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | follow, 0666));
  if (!file)
    throw system_error(cat("--events: cannot write ", path), "name a file in a folder that exists, and not a symlink");
  return file;
}

// The operand is a sandbox's name or, for a run, an agent's.
int launch(wire::Action action, const Arguments& arguments) {
  const bool is_agent = action == wire::Action::run && arguments.has_operand;
  if (is_agent && arguments.operand.empty())
    throw Error("the agent's name is empty", "for example: keepup agent claude");
  wire::Launch request{.action = action,
                       .name = is_agent ? "" : arguments.operand,
                       .invocation = invocation_of(arguments),
                       .command = arguments.command,
                       .fail_on_deny = arguments.has("--fail-on-deny"),
                       .thread = arguments.get("--thread"),
                       .resets_agent = arguments.has("--reset")};
  if (is_agent) request.invocation.agent = arguments.operand;
  request.invocation.bypass = arguments.has(bypass_flag);
  if (arguments.has("--workspace") && action == wire::Action::exec)
    request.project = absolute_path(arguments.get("--workspace"), request.invocation.folder);
  if (arguments.has("--workspace") && action == wire::Action::run)
    request.invocation.start_folder = std::exchange(
        request.invocation.folder, absolute_path(arguments.get("--workspace"), request.invocation.folder));
  if (arguments.has("--dry-run")) return dry_run(arguments, request.invocation);
  if (arguments.has("--json"))
    throw Error("--json is for --dry-run", "stdout belongs to the command; see 'keepup audit export' for the record");
  Fd events = arguments.has("--events") ? open_events(arguments.get("--events")) : Fd();
  const auto link = connect_for(request);
  return attend_launch(*link, std::move(request),
                       {std::move(events), arguments.has("--no-prompt") ? std::optional<pid_t>(0) : std::nullopt});
}

int down(const Arguments& arguments) {
  const wire::Finished finished =
      take_down(arguments.operand, best_effort::real_path(".").value_or("/"), current_environment());
  for (const std::string& note : finished.notes) print_notice(note);
  return finished.status;
}

}  // namespace

Commands launch_commands() {
  const std::vector<Option> up_options =
      profile_options({{"--stage", "", "work on a private copy, for 'keepup apply' to merge", "stage"},
                       {"--dry-run", "", "print the plan and create nothing"},
                       json_option()});
  std::vector<Option> run_options = up_options;
  run_options.push_back({bypass_flag, "", "run directly on this machine; warned of and logged"});
  std::vector<Option> agent_options = up_options;
  agent_options.push_back({"--reset", "", "first remove the agent's conversations and settings for this project"});
  std::vector<Option> exec_options;
  std::ranges::copy_if(up_options, std::back_inserter(exec_options), [](const Option& option) {
    return is_key_of_one_command(option.key) || option.names == "--trust";
  });
  for (std::vector<Option>* options : {&run_options, &exec_options}) {
    options->push_back({"--fail-on-deny", "", "exit with 77 if the command succeeds despite a denial"});
    options->push_back({"--no-prompt", "", "never ask on this terminal; leave requests pending, or --wait"});
    options->push_back({"--events", "FILE", "write each request for approval there, as an AG-UI event"});
    options->push_back({"--thread", "ID", "the threadId of those events"});
  }
  run_options.push_back({"--workspace", "DIR", "use this folder's workspace, even when started outside it"});
  exec_options.push_back({"--workspace", "DIR", "use the sandbox of this folder's project, and no other's"});
  return {{"run", "Run a command, or a shell, in a fresh sandbox", "keepup run --profile locked-down -- make test",
           [](const Arguments& arguments) { return launch(wire::Action::run, arguments); }, std::move(run_options), "",
           "CMD"},
          {"agent", "Run your own coding agent inside the fence: claude, codex, gemini or opencode",
           "keepup agent claude -- --continue",
           [](const Arguments& arguments) { return launch(wire::Action::run, arguments); }, std::move(agent_options),
           "NAME", "ARG"},
          {"up", "Start a named sandbox that lasts", "keepup up dev --allow-host @npm",
           [](const Arguments& arguments) { return launch(wire::Action::up, arguments); }, up_options, "NAME"},
          {"exec", "Run a command in a named sandbox", "keepup exec dev -- npm test",
           [](const Arguments& arguments) { return launch(wire::Action::exec, arguments); }, std::move(exec_options),
           "NAME", "CMD"},
          {"down", "End a named sandbox", "keepup down dev", down, {}, "NAME"}};
}

}  // namespace keepup::cli
