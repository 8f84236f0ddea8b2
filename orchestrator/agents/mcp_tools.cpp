#include "agents/mcp_tools.h"

#include "base/files.h"
#include "base/json_fields.h"
#include "base/path.h"
#include "client/connect.h"
#include "client/piped.h"
#include "client/terminal.h"
#include "digest/state_names.h"
#include "gate/describe.h"
#include "plan/prepare.h"
#include "profile/configuration.h"
#include "store/json_forms.h"
#include "store/registry.h"

namespace keepup::agents {
namespace {

constexpr const char* tool_list = R"json([
  {"name": "run_command",
   "description": "Runs a command in the sandbox and gives its exit status and output. A denied write or connection is explained in the notes.",
   "inputSchema": {"type": "object", "additionalProperties": false, "required": ["command"], "properties": {
     "command": {"description": "A POSIX shell script, or a program and its arguments",
                 "anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]},
     "cwd": {"type": "string", "description": "A folder in the workspace to start in"},
     "stdin": {"type": "string"},
     "timeout": {"type": "string", "description": "Such as 30s or 5m; it cannot raise the profile's"}}}},
  {"name": "sandbox_status",
   "description": "Says what the sandbox can reach, and which requests are waiting for a person.",
   "annotations": {"readOnlyHint": true},
   "inputSchema": {"type": "object", "additionalProperties": false, "properties": {}}},
  {"name": "request_access",
   "description": "Asks a person to allow a host, a write or a command. Only a person can answer; call it again to see whether they have.",
   "inputSchema": {"type": "object", "additionalProperties": false, "required": ["kind", "target"], "properties": {
     "kind": {"type": "string", "enum": ["network", "fileWrite", "command"]},
     "target": {"type": "string", "description": "host:port, a file's path, or a command line"},
     "reason": {"type": "string", "description": "Shown to the person"}}}}
])json";

// Keeps the start and the end of a stream, which usually matter most.
class Excerpt {
 public:
  void add(std::string_view bytes) {
    text_.append(bytes);
    if (text_.size() <= 2 * half) return;
    left_out_ += text_.size() - 2 * half;
    text_.erase(half, text_.size() - 2 * half);
  }
  std::string text() const {
    return left_out_ == 0 ? text_
                          : cat(text_.substr(0, half), "\n[", left_out_, " bytes left out]\n", text_.substr(half));
  }

 private:
  static constexpr std::size_t half = 32768;
  std::string text_;
  std::size_t left_out_ = 0;
};

Json structured(const Json& value, bool is_error = false) {
  return tool_result(value.dump(2), is_error).set("structuredContent", value);
}

}  // namespace

Json tool_result(const std::string& text, bool is_error) {
  return Json::object(
      {{"content", Json::List(1, Json::object({{"type", "text"}, {"text", text}}))}, {"isError", is_error}});
}

McpTools::McpTools(wire::Launch base)
    : base_(std::move(base)), workspace_(load_configuration(base_.invocation).caller.workspace) {}

Json McpTools::list() { return Json::parse(tool_list); }

bool McpTools::has(const std::string& name) {
  const Json tools = list();
  return std::ranges::any_of(tools.list(), [&](const Json& tool) { return tool["name"].text() == name; });
}

Json McpTools::call(const std::string& name, const Json& arguments, int cancelled) const {
  if (name == "run_command") return run_command(arguments, cancelled);
  if (name == "request_access") return request_access(arguments);
  const Fields none(arguments, {});
  return status();
}

Json McpTools::run_command(const Json& arguments, int cancelled) const {
  const Fields fields(arguments, {"command", "cwd", "stdin", "timeout"});
  wire::Launch launch = base_;
  launch.action = launch.name.empty() ? wire::Action::run : wire::Action::exec;
  launch.command = fields.command("command");
  if (launch.command.empty()) throw Error("'command' is missing", "give a shell script, or a list of words");
  if (fields.has("cwd")) {
    std::string& start = launch.invocation.start_folder =
        real_path_so_far(absolute_path(fields.text("cwd"), workspace_));
    if (!is_within(start, workspace_) || !is_folder(start))
      throw Error(cat("'cwd' is ", fields.text("cwd")), cat("name a folder in ", workspace_));
  }
  if (fields.has("timeout")) launch.shorter_timeout_ms = parse_duration(fields["timeout"].plain()).count();

  std::array<Excerpt, 2> output;
  Strings notes;
  const wire::Finished finished = run_piped(
      std::move(launch),
      {.input = fields.text("stdin"),
       .on_output = [&](int stream, std::string_view bytes) { return output.at(stream == 1 ? 0 : 1).add(bytes), true; },
       .on_notice = [&](const std::string& line) { notes.push_back(line); },
       .on_request = [](const std::string& /*event*/) { ring_terminal(); },
       .cancel_when = {{cancelled, POLLIN, 0}}});
  notes.insert(notes.end(), finished.notes.begin(), finished.notes.end());
  return structured(Json::object({{"status", finished.status},
                                  {"stdout", output[0].text()},
                                  {"stderr", output[1].text()},
                                  {"notes", notes},
                                  {"changes", finished.changes.changed},
                                  {"run", finished.run}}),
                    finished.status != 0);
}

Json McpTools::status() const {
  const Configuration config = load_configuration(base_.invocation);
  const Profile& profile = config.profile;
  Strings hosts;
  for (const HostPattern& host : profile.allowed_hosts) hosts.push_back(host.text());
  Json report = Json::object({{"backend", name_of(profile.backend)},
                              {"profile", profile.name},
                              {"mode", name_of(profile.sandbox_mode)},
                              {"approval", profile.approval.text()},
                              {"network", name_of(profile.network)},
                              {"workspace", workspace_},
                              {"allowed_hosts", hosts},
                              {"writable", profile.writable},
                              {"readable", profile.readable}});
  if (!base_.name.empty()) {
    std::vector<LiveSandbox> live = live_sandboxes(config.caller.folders.state, ci_job(config.caller.environment));
    std::erase_if(live, [&](const LiveSandbox& one) { return one.summary.name != base_.name; });
    Strings workspaces;
    for (const LiveSandbox& one : live) workspaces.push_back(one.workspace);
    const auto own = own_project(workspaces, base_.project);
    if (!own) throw Error(cat("no sandbox named '", base_.name, "' is up in this project"));
    report = to_json(live[*own]);
  }
  Database database(config.caller.folders.state, Database::Missing::treat_as_empty);
  Strings pending;
  for (const Approval& approval : list_approvals(database, false)) {
    if (approval.project == report["workspace"].text()) pending.push_back(approval.crossing);
  }
  return structured(report.set("pending", pending));
}

Json McpTools::request_access(const Json& arguments) const {
  const Fields fields(arguments, {"kind", "target", "reason"});
  const CrossingKind kind = parse_name<CrossingKind>(fields.needed_text("kind"), "kind");
  if (kind == CrossingKind::tool || kind == CrossingKind::escalation || uses_login(kind))
    throw Error(cat("a ", name_of(kind), " cannot be asked for"), "use network, fileWrite or command");
  wire::Check check{.launch = base_, .note = fields.text("reason"), .spends_grants = false};
  if (kind == CrossingKind::command) check.launch.command = {"sh", "-c", fields.needed_text("target")};
  if (kind == CrossingKind::network) check.host = fields.needed_text("target");
  if (kind == CrossingKind::file_write) check.write = fields.needed_text("target");
  const wire::Checked checked = request_check(std::move(check), [] { ring_terminal(); });
  Json report = Json::object({{"status", checked.allowed           ? "allowed"
                                         : checked.pending.empty() ? "denied"
                                                                   : "pending"},
                              {"id", checked.id},
                              {"reason", checked.reason}});
  if (!checked.pending.empty()) report.set("next", cat("ask the user to run: ", resolve_command(checked.pending)));
  return structured(report);
}

}  // namespace keepup::agents
