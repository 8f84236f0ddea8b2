#include <unistd.h>

#include <csignal>

#include "agents/conversation_hook.h"
#include "agents/hook_faults.h"
#include "agents/hook_install.h"
#include "base/json_fields.h"
#include "base/path.h"
#include "cli/command.h"
#include "cli/context.h"
#include "cli/report.h"
#include "client/connect.h"
#include "client/session.h"
#include "client/terminal.h"
#include "plan/prepare.h"

namespace keepup::cli {
namespace {

// An agent goes on with the call if its hook crashes or is slow, so both have to end as a block.
void block_on_failure(Duration patience) {
  for (const int number : {SIGALRM, SIGTERM, SIGINT, SIGHUP, SIGPIPE, SIGABRT, SIGSEGV, SIGBUS}) {
    std::signal(number, [](int /*number*/) {
      write_all(STDERR_FILENO, "keepup: error: no decision was reached, so the call is blocked\n");
      _exit(agents::hook_blocks);
    });
  }
  alarm(static_cast<unsigned>(std::chrono::ceil<std::chrono::seconds>(patience).count()));
}

std::string read_event() {
  std::string text;
  std::array<char, 65536> buffer;
  for (ssize_t count = 0; (count = read(STDIN_FILENO, buffer.data(), buffer.size())) > 0;) {
    text.append(buffer.data(), static_cast<std::size_t>(count));
    if (text.size() > largest_request) throw Error(cat("the event is larger than ", format_size(largest_request)));
  }
  return text;
}

Duration wait_of(const Arguments& arguments) {
  return arguments.has("--wait") ? arguments.parse("--wait", parse_duration) : Duration(0);
}

// The options as they were given, less the hook's own.
Strings profile_flags(const Arguments& arguments) {
  Strings flags;
  for (const auto& [option, value] : arguments.given) {
    if (option->names != "--name" && option->names != "--agent") append_all(flags, {long_name(*option), value});
  }
  return flags;
}

Recipe hooked_recipe(const Arguments& arguments, const Caller& caller) {
  if (!arguments.has("--agent")) throw Error("--agent is missing", "give --agent claude or --agent codex");
  Recipe recipe = load_recipe(arguments.get("--agent"), caller);
  agents::hook_settings_file(recipe, caller);
  return recipe;
}

int answer_event(const Arguments& arguments) {
  const bool is_installed = arguments.has("--agent");
  block_on_failure((is_installed ? agents::installed_hook_patience : std::chrono::seconds(20)) + wait_of(arguments));
  if (is_installed && arguments.has("--name"))
    throw Error("--agent keeps a sandbox for each conversation", "drop --name");
  agents::HookSettings settings{base_launch(arguments), profile_flags(arguments)};
  if (is_installed) settings.flags = arguments.has("--wait") ? Strings{"--wait", arguments.get("--wait")} : Strings{};
  // A profile's own `wait` could outlast the agent's patience.
  if (!arguments.has("--wait")) settings.launch.invocation.overrides.push_back({"--wait", "wait", "0"});
  const Json event = Json::parse(read_event());
  const Json reply = is_installed ? agents::answer_conversation_hook(event, hooked_recipe(arguments, current_caller()),
                                                                     std::move(settings))
                                  : agents::answer_hook(event, std::move(settings));
  print(cat(reply.dump(), '\n'));
  return 0;
}

int install(const Arguments& arguments) {
  const Caller caller = current_caller();
  const Recipe recipe = hooked_recipe(arguments, caller);
  // A mistake in the options would otherwise show only as an agent whose every call is blocked.
  if (!profile_flags(arguments).empty()) load_configuration(invocation_of(arguments));
  const Strings changed = agents::install_hook(recipe, caller, profile_flags(arguments), wait_of(arguments));
  for (const std::string& path : changed) print_line(cat("wrote ", path));
  print_line(cat("keepup's hook is ", changed.empty() ? "already " : "", "installed for ", recipe.description, ". ",
                 recipe.hook.after_install));
  const agents::HookFault fault = agents::find_hook_fault(recipe, caller);
  if (!fault.what.empty() && fault.remedy != recipe.hook.after_install)
    print_notice(cat("warning: ", fault.what, "; ", fault.remedy));
  return 0;
}

int uninstall(const Arguments& arguments) {
  const Caller caller = current_caller();
  const Recipe recipe = hooked_recipe(arguments, caller);
  const Strings changed = agents::uninstall_hook(recipe, caller);
  print_line(changed.empty() ? cat("keepup's hook was not installed for ", recipe.description)
                             : cat("removed keepup's hook from ", join(changed, " and ")));
  return 0;
}

// An agent's own sandbox may be told to let this command out, so it has no option that widens anything.
int run_wrapped(const Arguments& arguments) {
  wire::Launch launch{.action = wire::Action::exec,
                      .name = arguments.operand,
                      .invocation = invocation_of(arguments),
                      .command = arguments.command};
  launch.project = absolute_path(arguments.get("--workspace"), launch.invocation.folder);
  // The agent has started this in the folder that the command is meant for.
  launch.invocation.start_folder = launch.invocation.folder;
  const bool keeps = arguments.has("--keep-folder");
  launch.conversation = {
      .is_one = true, .resumes_folder = keeps || arguments.has("--resume-folder"), .saves_folder = keeps};
  const auto agent = static_cast<pid_t>(arguments.has("--bell") ? arguments.parse("--bell", parse_count) : 0);
  const auto link = connect_for(launch);
  return attend_launch(*link, std::move(launch), {.agent = agent});
}

}  // namespace

Commands hook_commands() {
  const Option agent{"--agent", "NAME", "claude or codex"};
  return {{"hook", "Decide an agent's tool call, as a PreToolUse hook",
           "keepup hook --profile workspace-write < event.json", answer_event,
           profile_options({name_option(), {"--agent", "NAME", "answer as the installed hook of this agent"}})},
          {"hook install", "Add keepup's hook to an agent's settings", "keepup hook install --agent claude", install,
           profile_options({agent})},
          {"hook uninstall",
           "Take keepup's hook out of an agent's settings",
           "keepup hook uninstall --agent claude",
           uninstall,
           {agent}},
          {"hook run",
           "Run a command in a conversation's sandbox; the installed hook writes this",
           "keepup hook run claude-3fa9c1d2e4b5-7a01bc -- ls",
           run_wrapped,
           {{"--workspace", "DIR", "the conversation's project"},
            {"--resume-folder", "", "start where the last script with --keep-folder ended"},
            {"--keep-folder", "", "the same, and note where this one ends"},
            {"--wait", "TIME", "hold a crossing this long for an answer", "wait"},
            {"--bell", "PID", "ring this process's terminal for a request"}},
           "NAME",
           "CMD"}};
}

}  // namespace keepup::cli
