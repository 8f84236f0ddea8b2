#include "agents/conversation_hook.h"

#include <unistd.h>

#include "agents/own_rules.h"
#include "base/files.h"
#include "base/path.h"
#include "base/subprocess.h"
#include "client/connect.h"
#include "client/terminal.h"
#include "digest/digest.h"
#include "rules/tool_effects.h"

namespace keepup::agents {
namespace {

// The hook runs under a shell or two. 0 when no process above has the agent's name.
pid_t agent_process(const Recipe& recipe) {
  constexpr int most_levels = 4;
  constexpr std::size_t longest_name = 15;
  const std::string name = base_name(recipe.command.front()).substr(0, longest_name);
  pid_t process = getppid();
  for (int level = 0; level < most_levels && process > 1; ++level) {
    // "PID (NAME) STATE PARENT ..."
    const std::string status = best_effort::read_file(cat("/proc/", process, "/stat"));
    if (status.starts_with(cat(process, " (", name))) return process;
    const Strings fields = fields_after_name(status);
    process = static_cast<pid_t>(fields.size() > 1 ? parse_integer(fields[1]).value_or(0) : 0);
  }
  return 0;
}

// The names of a conversation's sandboxes start so. It has one for each project that it works in.
std::string conversation_prefix(const Json& event, const Recipe& recipe) {
  if (event["session_id"].text().empty())
    throw Error("the event has no session_id", "drop --agent to decide single calls");
  return cat(recipe.name.substr(0, 32), '-', sha256_hex(event["session_id"].text()).substr(0, 12), '-');
}

Json with_notes(Json reply, const Strings& notes) {
  Strings lines;
  for (const std::string& note : notes) lines.push_back(printable(note));
  return notes.empty() ? reply : reply.set("systemMessage", cat("keepup: ", join(lines, "\n")));
}

Json send_news(const wire::HookNews& news, const wire::Invocation& invocation) {
  const auto link = connect_daemon(to_environment(invocation.environment), IfAbsent::give_up);
  return with_notes(Json::object(), link ? std::get<wire::Finished>(ask_daemon(*link, news)).notes : Strings{});
}

Strings own_file_patterns(const Strings& written, const Recipe& recipe, const Caller& caller) {
  const std::string folder = best_effort::real_path_so_far(recipe.hooked_folder(caller));
  Strings patterns;
  for (const std::string& pattern : written) {
    if (const auto expanded = expand_variables(pattern, {{"UID", cat(getuid())}}))
      patterns.push_back(expand_path(*expanded, folder, caller.folders.home));
  }
  return patterns;
}

// Finds the sandbox or starts it. The warnings of a start are added to the notes.
wire::Finished open_sandbox(wire::Launch launch, const Recipe& recipe, const Caller& caller) {
  launch.action = wire::Action::up;
  launch.invocation.start_folder.clear();
  launch.invocation.guarded_folders = project_settings_folders(recipe, caller);
  // Skills have scripts. One that is behind a symlink could be anything.
  for (const std::string& folder : own_file_patterns(recipe.hook.reads, recipe, caller)) {
    if (best_effort::real_path(folder) == folder)
      launch.invocation.overrides.push_back({"keepup hook", "readable_directories", folder});
  }
  const auto link = connect_for(launch);
  link->send(launch);
  for (Strings notes;;) {
    wire::ToClient message = next_from_daemon(*link).message;
    if (std::holds_alternative<wire::Requested>(message)) ring_terminal(launch.conversation.agent);
    if (const auto* notice = std::get_if<wire::Notice>(&message); notice != nullptr && !notice->progress)
      notes.push_back(notice->text);
    if (auto* finished = std::get_if<wire::Finished>(&message)) {
      finished->notes.insert(finished->notes.begin(), notes.begin(), notes.end());
      return std::move(*finished);
    }
  }
}

Strings wrapper_words(const Json& event, const ToolCall& call, const Recipe& recipe, const Strings& flags,
                      const std::string& shell) {
  const wire::Launch& launch = call.check.launch;
  Strings words{child_of(programs_folder(), "keepup"), "hook", "run", launch.name, "--workspace", launch.project};
  if (launch.conversation.agent != 0) append_all(words, {"--bell", cat(launch.conversation.agent)});
  // As in the agent's own shell, a subagent or a command in the background does not move the main one.
  const bool moves =
      call.check.tool == "Bash" && event["agent_id"].is_null() && !call.input["run_in_background"].boolean();
  if (recipe.hook.keeps_folder) words.emplace_back(moves ? "--keep-folder" : "--resume-folder");
  append_all(words, flags);
  append_all(words, {"--", shell, "-c"});
  return words;
}

Json decide_call(const Json& event, const Recipe& recipe, HookSettings settings) {
  ToolCall call(event, std::move(settings.launch), true);
  wire::Check& check = call.check;
  wire::Launch& launch = check.launch;
  if (const std::string why = unfenceable(check.tool); !why.empty()) return call.reply("deny", why);
  const Caller caller = locate_caller(launch.project, to_environment(launch.invocation.environment));
  const OwnRule own = call.has_script ? strictest_own_rule(call.input["command"].text(), recipe, caller) : OwnRule{};
  if (own.decision == "deny") return call.reply("deny", own.reason);
  check.spends_grants = !call.has_script;
  check.hooked = {true,
                  call.has_script,
                  event["tool_use_id"].text(),
                  event["agent_id"].text(),
                  own_file_patterns(recipe.hook.writes, recipe, caller),
                  own_file_patterns(recipe.hook.reads, recipe, caller)};
  append_all(check.hooked.own_reads, check.hooked.own_writes);
  launch.conversation = {true, agent_process(recipe)};

  Strings notes;
  if (call.has_script || check.tool == "WebFetch" || contains(writing_tools(), check.tool)) {
    launch.name = cat(conversation_prefix(event, recipe), sha256_hex(caller.workspace).substr(0, 6));
    const wire::Finished opened = open_sandbox(launch, recipe, caller);
    if (opened.status != 0)
      return call.reply("deny", cat("keepup could not start the sandbox; tell the user: ", join(opened.notes, "; ")));
    notes = opened.notes;
    // The others have made the sandbox what it is.
    std::erase_if(launch.invocation.overrides, [](const wire::Override& flag) { return flag.key != "wait"; });
  }
  const wire::Checked checked = request_check(check, [&] { ring_terminal(launch.conversation.agent); });
  append_all(notes, checked.notes);
  const std::string reason = reason_for_agent(checked);
  if (!checked.allowed) return with_notes(call.reply("deny", reason), notes);
  const Strings wrapper =
      call.has_script ? wrapper_words(event, call, recipe, settings.flags, checked.shell) : Strings{};
  if (own.decision == "ask") return with_notes(call.reply("ask", own.reason, wrapper), notes);
  const bool is_contained = call.has_script && checked.is_fenced;
  const bool allows = recipe.hook.allows_only_rewrites ? call.has_script : is_contained || checked.is_explicit;
  return with_notes(call.reply(allows ? "allow" : nullptr, reason, wrapper), notes);
}

}  // namespace

Json answer_conversation_hook(const Json& event, const Recipe& recipe, HookSettings settings) {
  const std::string& name = event["hook_event_name"].text();
  const wire::Invocation& invocation = settings.launch.invocation;
  if (name == "SessionStart") {
    return Json::object(
        {{"hookSpecificOutput",
          Json::object({{"hookEventName", name},
                        {"additionalContext", cat(sandbox_instructions(),
                                                  "\nYour file tools run outside the sandbox, and do not see its /tmp. "
                                                  "Use the shell for files there.\n")}})}});
  }
  if (name == "SessionEnd") return send_news({conversation_prefix(event, recipe)}, invocation);
  if (name == "PostToolUse") {
    const std::string& call = event["tool_use_id"].text();
    return call.empty() ? Json::object() : send_news({conversation_prefix(event, recipe), call}, invocation);
  }
  if (name != "PreToolUse")
    throw Error(cat("the event is ", event["hook_event_name"].dump()), "run 'keepup hook install' again");
  return decide_call(event, recipe, std::move(settings));
}

}  // namespace keepup::agents
