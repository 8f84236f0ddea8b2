#include "agents/hook.h"

#include "base/environment.h"
#include "base/error.h"
#include "base/json_fields.h"
#include "base/path.h"
#include "client/connect.h"
#include "gate/describe.h"

namespace keepup::agents {
namespace {

// Plain single quotes, which every shell reads alike.
std::string portable_line(const Strings& words) {
  Strings quoted;
  for (const std::string& word : words)
    quoted.push_back(shell_quote(word) == word ? word : cat('\'', replace_all(word, "'", "'\\''"), '\''));
  return join(quoted, " ");
}

// The command line that runs `script` in a sandbox. It names the workspace, or the agent could pick another by choosing
// the folder to start in.
std::string sandboxed(const std::string& script, const HookSettings& settings, const std::string& shell) {
  const wire::Launch& launch = settings.launch;
  Strings words{child_of(programs_folder(), "keepup"), launch.name.empty() ? "run" : "exec"};
  if (!launch.name.empty()) words.push_back(launch.name);
  words.insert(words.end(), {"--workspace", launch.invocation.folder});
  words.insert(words.end(), settings.flags.begin(), settings.flags.end());
  words.insert(words.end(), {"--", shell, "-c", script});
  return portable_line(words);
}

std::string reason_for_agent(const wire::Checked& checked) {
  if (checked.allowed) return cat("keepup: ", checked.reason);
  const std::string what = cat(checked.id.substr(0, 300), ": ", checked.reason);
  if (checked.pending.empty()) return cat("keepup denied ", what);
  return cat("keepup needs approval for ", what, ". Ask the user to run `", resolve_command(checked.pending),
             "`, then try again.");
}

}  // namespace

Json answer_hook(const Json& event, HookSettings settings) {
  const Json& input = event["tool_input"];
  const std::string& tool = event["tool_name"].text();
  if (event["hook_event_name"].text() != "PreToolUse" && !event["hook_event_name"].is_null()) {
    throw Error(cat("the event is ", event["hook_event_name"].dump()), "register keepup hook for PreToolUse only");
  }
  if (tool.empty() || !input.is_object())
    throw Error("the event lacks a tool_name or a tool_input object", "keepup hook reads a PreToolUse event on stdin");
  const bool is_shell = tool == "Bash";
  if (is_shell && !input["command"].is_text()) throw Error("the Bash call's command is not a string");

  wire::Invocation& invocation = settings.launch.invocation;
  invocation.start_folder = absolute_path(event["cwd"].text(), invocation.folder);
  settings.launch.project = invocation.folder = invocation.start_folder;
  settings.launch.thread = event["session_id"].text().substr(0, 200);
  const wire::Checked checked = request_check({.launch = settings.launch,
                                               .tool = tool,
                                               .arguments = plain_members(input.members()),
                                               .spends_grants = !is_shell});

  // Never "ask": Codex goes on with such a call, and an answer given to the agent would be missing from the log.
  Json output = Json::object({{"hookEventName", "PreToolUse"},
                              {"permissionDecision", checked.allowed ? "allow" : "deny"},
                              {"permissionDecisionReason", printable(reason_for_agent(checked))}});
  if (checked.allowed && is_shell)
    output.set("updatedInput", Json(input).set("command", sandboxed(input["command"].text(), settings, checked.shell)));
  return Json::object({{"hookSpecificOutput", output}});
}

}  // namespace keepup::agents
