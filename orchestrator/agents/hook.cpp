#include "agents/hook.h"

#include "base/files.h"
#include "base/json_fields.h"
#include "base/path.h"
#include "client/connect.h"
#include "client/terminal.h"
#include "gate/describe.h"
#include "profile/source.h"

namespace keepup::agents {
namespace {

// The words that run a script in a sandbox. They name the workspace, or the agent could pick another by choosing the
// folder to start in.
Strings sandbox_words(const wire::Launch& launch, const Strings& flags, const std::string& shell) {
  Strings words{child_of(programs_folder(), "keepup"), launch.name.empty() ? "run" : "exec"};
  if (!launch.name.empty()) words.push_back(launch.name);
  append_all(words, {"--workspace", launch.invocation.folder, "--no-prompt"});
  append_all(words, flags);
  append_all(words, {"--", shell, "-c"});
  return words;
}

}  // namespace

// Codex matches a line against its rules only if it has nothing but words and plain quotes.
std::string portable_line(const Strings& words) {
  Strings quoted;
  for (const std::string& word : words)
    quoted.push_back(shell_quote(word) == word ? word : cat('\'', replace_all(word, "'", R"('"'"')"), '\''));
  return join(quoted, " ");
}

std::string reason_for_agent(const wire::Checked& checked) {
  if (checked.allowed) return cat("keepup: ", checked.reason);
  const std::string what = cat(checked.id.substr(0, 300), ": ", checked.reason);
  if (checked.pending.empty()) return cat("keepup denied ", what);
  return cat("keepup needs approval for ", what, ". Ask the user to run `", resolve_command(checked.pending),
             "`, then try again.");
}

std::string unfenceable(const std::string& tool) {
  return tool == "PowerShell" ? "keepup cannot put the PowerShell tool in a sandbox; use Bash" : "";
}

ToolCall::ToolCall(const Json& event, wire::Launch launch, bool stays_here) : input(event["tool_input"]) {
  const std::string& tool = event["tool_name"].text();
  if (tool.empty() || !input.is_object())
    throw Error("the event lacks a tool_name or a tool_input object", "keepup hook reads a PreToolUse event on stdin");
  has_script = tool == "Bash" || (tool == "Monitor" && !input["command"].is_null());
  if (has_script && !input["command"].is_text()) throw Error(cat("the ", tool, " call's command is not a string"));
  wire::Invocation& invocation = launch.invocation;
  invocation.start_folder = absolute_path(event["cwd"].text(), invocation.folder);
  if (!stays_here) invocation.folder = invocation.start_folder;
  launch.project = invocation.folder;
  launch.thread = event["session_id"].text().substr(0, 200);
  check = {.launch = std::move(launch),
           .tool = tool,
           .arguments = plain_members(input.members()),
           .spends_grants = tool != "Bash"};
}

// keepup's own questions are never an "ask": Codex goes on with such a call, and the answer would not be in the log.

Json ToolCall::reply(const char* decision, const std::string& reason, const Strings& wrapper) const {
  if (decision == nullptr && wrapper.empty()) return Json::object();
  Json output = Json::object({{"hookEventName", "PreToolUse"}});
  if (decision != nullptr)
    output.set("permissionDecision", decision).set("permissionDecisionReason", printable(reason));
  if (!wrapper.empty())
    output.set("updatedInput",
               Json(input).set("command", cat(portable_line(wrapper), ' ', portable_line({input["command"].text()}))));
  return Json::object({{"hookSpecificOutput", output}});
}

Json answer_hook(const Json& event, HookSettings settings) {
  if (event["hook_event_name"].text() != "PreToolUse" && !event["hook_event_name"].is_null())
    throw Error(cat("the event is ", event["hook_event_name"].dump()), "register keepup hook for PreToolUse only");
  // Only Codex sends a turn_id. Its `cwd` is whichever folder the model has asked for.
  const ToolCall call(event, std::move(settings.launch), !event["turn_id"].is_null());
  const wire::Invocation& invocation = call.check.launch.invocation;
  const bool is_elsewhere =
      call.has_script && invocation.start_folder != invocation.folder &&
      !is_within(real_path_so_far(invocation.start_folder),
                 locate_caller(invocation.folder, to_environment(invocation.environment)).workspace);
  // It would start at the top of the workspace instead, and could do harm there.
  if (is_elsewhere) return call.reply("deny", cat("keepup: ", invocation.start_folder, " is outside the project"));
  const wire::Checked checked = request_check(call.check, [] { ring_terminal(); });
  if (!checked.allowed) return call.reply("deny", reason_for_agent(checked));
  if (const std::string why = unfenceable(call.check.tool); !why.empty()) return call.reply("deny", why);
  return call.reply("allow", reason_for_agent(checked),
                    call.has_script ? sandbox_words(call.check.launch, settings.flags, checked.shell) : Strings{});
}

}  // namespace keepup::agents
