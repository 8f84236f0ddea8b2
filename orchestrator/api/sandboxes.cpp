#include "api/sandboxes.h"

#include "base/path.h"
#include "base/random.h"
#include "base/scope_exit.h"
#include "base/units.h"
#include "base/utf8.h"
#include "client/connect.h"
#include "client/piped.h"
#include "client/terminal.h"
#include "digest/digest.h"
#include "digest/state_names.h"
#include "store/json_forms.h"
#include "store/registry.h"

namespace keepup::api {
namespace {

Fields body_of(const ApiRequest& request, const Strings& known) {
  return {trim(request.body).empty() ? Json() : Json::parse(request.body), known};
}

ApiReply no_sandbox(const std::string& name) {
  return failure_reply(404, Error(cat("no sandbox named '", name, "' is up"), "see GET /v1/sandboxes"));
}

// Turns one stream's bytes into events: text where it is UTF-8, even when a character is cut in two, else base64.
class OutputEvents {
 public:
  explicit OutputEvents(const char* type) : type_(type) {}

  Json take(std::string_view bytes, bool is_last) {
    held_.append(bytes);
    const std::size_t valid = valid_utf8_length(held_);
    constexpr std::size_t longest_cut_character = 3;
    const bool is_text = held_.size() - valid <= (is_last ? 0 : longest_cut_character);
    const std::string piece = held_.substr(0, is_text ? valid : held_.size());
    held_.erase(0, piece.size());
    return piece.empty()
               ? Json()
               : Json::object({{"type", type_}, {is_text ? "text" : "base64", is_text ? piece : base64(piece)}});
  }

 private:
  const char* type_;
  std::string held_;
};

}  // namespace

Sandboxes::~Sandboxes() {
  // A failure with one sandbox must not leave the others up.
  const auto attempt = [](const std::function<void()>& step) {
    try {
      step();
    } catch (const std::exception& error) {
      print_notice(error.what());
    }
  };
  attempt([&] {
    for (const LiveSandbox& sandbox : list()) {
      if (created_.contains(sandbox.summary.id))
        attempt([&] { take_down(sandbox.summary.name, sandbox.workspace, to_environment(base_.environment)); });
    }
  });
}

std::vector<LiveSandbox> Sandboxes::list() const {
  const Environment environment = to_environment(base_.environment);
  return live_sandboxes(folders_of(environment).state, ci_job(environment));
}

std::optional<LiveSandbox> Sandboxes::find(const std::string& name, const std::string& folder) const {
  std::vector<LiveSandbox> named = list();
  std::erase_if(named, [&](const LiveSandbox& sandbox) { return sandbox.summary.name != name; });
  Strings workspaces;
  const std::lock_guard lock(mutex_);
  for (const LiveSandbox& sandbox : named) {
    if (created_.contains(sandbox.summary.id)) return sandbox;
    workspaces.push_back(sandbox.workspace);
  }
  if (const auto own = own_project(workspaces, folder.empty() ? base_.folder : folder)) return named[*own];
  if (named.empty() || !folder.empty()) return {};
  if (named.size() > 1)
    throw Error(cat("several projects have a sandbox named '", name, "': ", join(workspaces, ", ")),
                "start the server in the one that you mean");
  return named.front();
}

wire::Launch Sandboxes::launch_of(wire::Action action, const std::string& name, const Fields& fields) const {
  wire::Launch launch{.action = action,
                      .name = name,
                      .invocation = base_,
                      .command = fields.command("command"),
                      .thread = fields.text("threadId")};
  wire::Invocation& invocation = launch.invocation;
  if (action == wire::Action::up || name.empty()) {
    if (fields.has("profile")) invocation.profile = fields.needed_text("profile");
    invocation.folder = absolute_path(fields.text("cwd"), base_.folder);
  } else {
    // The server's own flags went into the sandbox when it came up.
    invocation.overrides.clear();
    launch.project = invocation.folder = find(name).value_or(LiveSandbox{}).workspace;
    if (fields.has("cwd")) invocation.start_folder = absolute_path(fields.text("cwd"), invocation.folder);
    if (fields.has("profile"))
      throw Error("'profile' cannot change a sandbox that is up", "drop it, or drop 'sandbox'");
  }
  for (const auto& [key, value] : fields.members("settings")) {
    for (const Json& item : value.is_list() ? value.list() : Json::List(1, value))
      invocation.overrides.push_back({cat("settings.", key), key, item.plain()});
  }
  for (const auto& [variable, value] : fields.members("env"))
    invocation.overrides.push_back({"env", "env", cat(variable, '=', value.plain())});
  if (fields.has("timeout")) invocation.overrides.push_back({"timeout", "limits.timeout", fields["timeout"].plain()});
  if (fields.has("wait")) invocation.overrides.push_back({"wait", "wait", fields["wait"].plain()});
  return launch;
}

ApiReply Sandboxes::create(const ApiRequest& request) {
  const Fields fields = body_of(request, {"name", "profile", "cwd", "settings", "env", "wait", "threadId"});
  const std::string name = fields.has("name") ? fields.needed_text("name") : cat("api-", random_hex(6));
  const wire::Launch launch = launch_of(wire::Action::up, name, fields);
  if (find(name, launch.invocation.folder))
    return failure_reply(409, Error(cat("a sandbox named '", name, "' is already up"), "choose another name"));
  const wire::Finished finished =
      run_piped(launch, {.on_output = [](int /*stream*/, std::string_view /*bytes*/) { return true; },
                         .cancel_when = {{request.socket, POLLRDHUP, 0}, {stop_fd_, POLLIN, 0}}});
  if (finished.status != 0) {
    ApiReply reply = failure_reply(403, Error(join(finished.notes, "\n")));
    reply.body.set("needsApproval", finished.status == exit_status::pending);
    return reply;
  }
  Json sandbox;
  for (const LiveSandbox& live : list()) {
    if (live.summary.id == finished.run) sandbox = to_json(live);
  }
  const std::lock_guard lock(mutex_);
  created_.insert(finished.run);
  return {201, sandbox};
}

ApiReply Sandboxes::destroy(const std::string& name) {
  const auto sandbox = find(name);
  if (!sandbox) return no_sandbox(name);
  const Strings notes = take_down(name, sandbox->workspace, to_environment(base_.environment)).notes;
  const std::lock_guard lock(mutex_);
  created_.erase(sandbox->summary.id);
  return {200, Json::object({{"notes", notes}})};
}

ApiReply Sandboxes::exec(const ApiRequest& request, const std::string& name) {
  const Fields fields = body_of(request, {"command", "stdin", "cwd", "env", "timeout", "wait", "threadId"});
  if (!find(name)) return no_sandbox(name);
  if (!fields.has("command")) throw Error("'command' is missing", "give a shell script, or a list of words");
  for (const char* key : {"timeout", "wait"}) {
    if (fields.has(key)) parse_duration(fields[key].plain());
  }
  return {.stream = [this, launch = launch_of(wire::Action::exec, name, fields), input = fields.text("stdin"),
                     socket = request.socket](const Send& send) { stream_exec(launch, input, socket, send); },
          .stream_type = "application/x-ndjson"};
}

void Sandboxes::stream_exec(const wire::Launch& launch, const std::string& input, int socket, const Send& send) {
  const auto emit = [&](const Json& event) { return event.is_null() || send(cat(event.dump(), '\n')); };
  const std::string id = random_hex(8);
  try {
    const Event cancelled;
    {
      const std::lock_guard lock(mutex_);
      execs_[id] = &cancelled;
    }
    const ScopeExit forget([&] {
      const std::lock_guard lock(mutex_);
      execs_.erase(id);
    });
    emit(Json::object({{"type", "started"}, {"execId", id}}));
    std::array output{OutputEvents("stdout"), OutputEvents("stderr")};
    const wire::Finished end = run_piped(
        launch,
        {.input = input,
         .on_output = [&](int stream,
                          std::string_view bytes) { return emit(output.at(stream == 1 ? 0 : 1).take(bytes, false)); },
         .on_notice =
             [&](const std::string& line) {
               emit(Json::object({{"type", "notice"}, {"text", line}}));
             },
         .on_request = [&](const std::string& event) { emit(Json::parse(event)); },
         .cancel_when = {{cancelled.fd(), POLLIN, 0}, {socket, POLLRDHUP, 0}, {stop_fd_, POLLIN, 0}}});
    for (OutputEvents& stream : output) emit(stream.take("", true));
    emit(Json::object({{"type", "exit"},
                       {"status", end.status},
                       {"outcome", name_of(end.outcome)},
                       {"notes", end.notes},
                       {"changes", end.changes.changed},
                       {"runId", end.run}}));
  } catch (const std::exception& error) {
    emit(Json::object({{"type", "exit"},
                       {"status", exit_status::failure},
                       {"outcome", name_of(wire::Outcome::failed)},
                       {"notes", Strings{error.what()}},
                       {"runId", Json()}}));
  }
}

ApiReply Sandboxes::cancel(const std::string& id) {
  const std::lock_guard lock(mutex_);
  const auto found = execs_.find(id);
  if (found == execs_.end())
    return failure_reply(
        404, Error(cat("no command with the id '", id, "' is running"), "use the execId of its first event"));
  found->second->set();
  return {200, Json::object()};
}

ApiReply Sandboxes::check(const ApiRequest& request) const {
  const Fields fields = body_of(request, {"tool", "args", "command", "write", "host", "approvals", "sandbox", "profile",
                                          "cwd", "threadId", "runId"});
  const Strings subjects{"tool", "command", "write", "host"};
  if (std::ranges::count_if(subjects, [&](const std::string& name) { return fields.has(name); }) != 1) {
    throw Error("a check is about exactly one thing", "give one of tool, command, write and host");
  }
  const std::string name = fields.text("sandbox");
  if (!name.empty() && !find(name)) return no_sandbox(name);
  wire::Check check{.launch = launch_of(wire::Action::check, name, fields),
                    .tool = fields.text("tool"),
                    .arguments = plain_members(fields.members("args")),
                    .write = fields.text("write"),
                    .host = fields.text("host"),
                    .caller_run = fields.text("runId")};
  for (const auto& [id, answer] : fields.members("approvals")) {
    if (!answer.is_boolean()) throw Error(cat("the answer for '", id, "' is ", answer.dump()), "give true or false");
    (answer.boolean() ? check.approved : check.refused).push_back(id);
  }
  const wire::Checked checked = request_check(std::move(check));
  return {200, Json::object({{"decision", checked.allowed ? "allow" : "deny"},
                             {"needsApproval", !checked.pending.empty()},
                             {"approvalId", checked.id},
                             {"shortId", Json::or_null(checked.pending)},
                             {"reason", checked.reason},
                             {"run", checked.run}})};
}

}  // namespace keepup::api
