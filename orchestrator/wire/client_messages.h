// Defines the messages between keepup (the client) and keepupd (the daemon). A connection carries one request.
#pragma once

#include <array>
#include <map>
#include <variant>

#include "base/text.h"
#include "wire/channel.h"
#include "wire/common_messages.h"
#include "wire/history_messages.h"

namespace keepup::wire {

// A profile key given on the command line.
struct Override {
  std::string flag;
  std::string key;
  std::string value;
  auto fields() { return std::tie(flag, key, value); }
};

// Everything about the caller that decides what their sandbox may reach.
struct Invocation {
  std::string folder;
  Strings environment;
  std::string profile;
  std::vector<Override> overrides;
  Strings trusted_digests;
  bool bypass = false;
  std::string start_folder;   // where to start, if it is inside the workspace that `folder` chooses
  std::string draft_version;  // set when a draft is being tested
  Inheritance inheritance;
  std::string agent;        // the name of a recipe
  Strings guarded_folders;  // a hooked agent's settings in the project, which could switch the hook off
  auto fields() {
    return std::tie(folder, environment, profile, overrides, trusted_digests, bypass, start_folder, draft_version,
                    inheritance, agent, guarded_folders);
  }
};

enum class Action : std::uint8_t { run, up, exec, check, apply, setup };
constexpr std::array<std::string_view, 6> names_of(Action /*tag*/) {
  return {"run", "up", "exec", "check", "apply", "setup"};
}

// For the sandbox that the installed hook keeps for one conversation of an agent.
struct Conversation {
  bool is_one = false;          // `up` then finds it or makes it, and `exec` accepts no other sandbox
  std::int32_t agent = 0;       // the process that it ends with; 0 if that is not known
  bool resumes_folder = false;  // the script starts where the last one that saved its folder ended
  bool saves_folder = false;
  auto fields() { return std::tie(is_one, agent, resumes_folder, saves_folder); }
};

struct Launch {
  Action action = Action::run;
  std::string name;
  Invocation invocation;
  Strings command;
  bool can_prompt = false;
  TerminalRequest terminal;
  bool fail_on_deny = false;
  std::string thread;                   // the caller's name for a conversation, repeated in events
  std::int64_t shorter_timeout_ms = 0;  // it can lower the profile's, never raise it
  std::string project;                  // if given, `name` must be a sandbox of the project that holds this folder
  bool resets_agent = false;            // empties the agent's folders for this project first
  Conversation conversation;
  bool shows_progress = false;  // stderr is a terminal

  // True when the sandbox is for this command alone.
  bool has_one_command() const { return action == Action::run || action == Action::setup; }
  auto fields() {
    return std::tie(action, name, invocation, command, can_prompt, terminal, fail_on_deny, thread, shorter_timeout_ms,
                    project, resets_agent, conversation, shows_progress);
  }
};

// What the installed hook adds to the check of a tool call.
struct HookedCall {
  bool is_one = false;
  bool is_wrapped = false;  // its `command` is a script that will run in the sandbox
  std::string id;
  std::string actor;   // the subagent that made it, if any
  Strings own_writes;  // patterns of the agent's own files
  Strings own_reads;
  auto fields() { return std::tie(is_one, is_wrapped, id, actor, own_writes, own_reads); }
};

// Asks for a logged decision on something that the caller would do itself: a tool call, `launch.command`, a write or
// a connection.
struct Check {
  Launch launch;
  std::string tool;
  std::map<std::string, std::string> arguments;
  std::string write;
  std::string host;
  // What the caller has already approved or refused, by `Crossing::id`.
  Strings approved;
  Strings refused;
  std::string caller_run;     // the caller's name for this turn, repeated in events
  std::string note;           // shown with a request
  bool spends_grants = true;  // false leaves a one-use approval unspent, for the sandbox that will need it
  HookedCall hooked;
  auto fields() {
    return std::tie(launch, tool, arguments, write, host, approved, refused, caller_run, note, spends_grants, hooked);
  }
};

// News from the installed hook, for the sandboxes whose names start with `conversation`.
struct HookNews {
  std::string conversation;
  std::string finished_call;  // empty when the conversation itself has ended
  auto fields() { return std::tie(conversation, finished_call); }
};

struct Down {
  std::string name;
  std::string folder;  // the caller's
  auto fields() { return std::tie(name, folder); }
};

// Daemons of earlier releases are sent this too, so it keeps its place in FromClient and stays empty.
struct StopDaemon {
  static auto fields() { return std::tie(); }
};

struct DescribeEngine {
  Invocation invocation;
  auto fields() { return std::tie(invocation); }
};

enum class HistoryVerb : std::uint8_t { list, diff, undo, checkpoint, apply, discard, clean };
// What `diff` gives beside the list of changes. Only `full_patch` has the content of binary files.
enum class DiffForm : std::uint8_t { list, line_counts, readable_patch, full_patch };

// Asks for one of the subcommands about a project's history. Members are named after their flags.
struct HistoryRequest {
  HistoryVerb verb = HistoryVerb::list;
  Invocation invocation;
  bool can_prompt = false;
  std::string step;  // a step, a run or "last"; empty for the default
  Strings paths;     // absolute
  bool since = false;
  bool all = false;
  bool dry_run = false;
  bool force = false;
  DiffForm form = DiffForm::list;
  std::string message;
  auto fields() {
    return std::tie(verb, invocation, can_prompt, step, paths, since, all, dry_run, force, form, message);
  }
};

enum class Choice : std::uint8_t { deny, once, run, project, folder };

struct PromptReply {
  std::int64_t approval = 0;
  Choice choice = Choice::deny;
  auto fields() { return std::tie(approval, choice); }
};

struct OutputExceeded {
  static auto fields() { return std::tie(); }
};

using FromClient = std::variant<Launch, Check, Down, StopDaemon, DescribeEngine, Signal, PromptReply, OutputExceeded,
                                Discard, HistoryRequest, HookNews>;

// A line for the user. `progress` is shown only on a terminal.
struct Notice {
  std::string text;
  bool progress = false;
  auto fields() { return std::tie(text, progress); }
};

// Sent before the command can have done anything. From here on, the client passes signals on to the command.
struct Starting {
  static auto fields() { return std::tie(); }
};

// The command has started. Carries the pty's master when one was asked for.
struct Running {
  std::int64_t output_limit = 0;
  bool is_relayed = false;  // the command's pty is on another machine, and this one only carries its bytes
  auto fields() { return std::tie(output_limit, is_relayed); }
};

struct Question {
  std::int64_t approval = 0;
  Strings lines;
  std::string folder;  // offered in place of a file, when not empty
  auto fields() { return std::tie(approval, lines, folder); }
};

// The question needs no answer any more.
struct Withdraw {
  std::int64_t approval = 0;
  std::string why;
  auto fields() { return std::tie(approval, why); }
};

// How a command ended. `none` is for a request that ran no command.
enum class Outcome : std::uint8_t {
  none,
  exited,
  signalled,
  out_of_memory,
  timeout,
  output_limit,
  caller_left,
  lost,
  cannot_execute,
  not_found,
  failed,
  refused,
  // Only for the test of a draft.
  cancelled,
  budget_spent
};
constexpr std::array<std::string_view, 14> names_of(Outcome /*tag*/) {
  return {"",     "exited",         "signalled", "out-of-memory", "timeout", "output-limit", "caller-left",
          "lost", "cannot-execute", "not-found", "failed",        "refused", "cancelled",    "budget-spent"};
}

struct Finished {
  std::int32_t status = 0;
  Strings notes;
  std::string run;
  Outcome outcome = Outcome::none;
  ChangeCounts changes;  // empty without history
  auto fields() { return std::tie(status, notes, run, outcome, changes); }
};

// The answer to a HistoryRequest. Either part can be larger than a message, so it carries two files: the encoded
// HistoryReport, and the patch.
struct Reported {
  static auto fields() { return std::tie(); }
};

// A request for approval is waiting for an answer.
struct Requested {
  std::string event;  // AG-UI JSON
  auto fields() { return std::tie(event); }
};

// The answer to a Check. It is about the first crossing that was not allowed, if any.
struct Checked {
  bool allowed = false;
  std::string id;
  std::string pending;  // the short id of the request, if one was left
  std::string reason;
  std::string run;
  std::string shell;         // the shell that the sandbox has
  bool is_explicit = false;  // a rule or a person decided
  bool is_fenced = false;    // the sandbox is a boundary
  Strings notes;             // for the user
  auto fields() { return std::tie(allowed, id, pending, reason, run, shell, is_explicit, is_fenced, notes); }
};

struct Failure {
  std::string message;
  std::string hint;
  auto fields() { return std::tie(message, hint); }
};

// The caller asked to bypass the sandbox, and that has been logged. The client is to run the command itself.
struct RunOnHost {
  Strings command;
  Strings environment;
  std::string folder;
  auto fields() { return std::tie(command, environment, folder); }
};

// What is behind a back end: Docker, Podman or bubblewrap.
struct EngineDescription {
  std::string name;
  std::string version;
  bool is_rootless = false;
  bool has_selinux = false;
  std::string api_version;  // this and `address` are empty for bubblewrap
  std::string address;
  bool is_remote = false;  // it is sent copies of this machine's files
  auto fields() { return std::tie(name, version, is_rootless, has_selinux, api_version, address, is_remote); }
};

// The answer to DescribeEngine.
struct EngineReport {
  EngineDescription engine;
  std::uint64_t spares = 0;
  Strings unenforced;  // what sandboxes on this machine cannot enforce, in words
  auto fields() { return std::tie(engine, spares, unenforced); }
};

using ToClient = std::variant<Notice, Running, Question, Withdraw, Finished, Failure, RunOnHost, EngineReport,
                              Requested, Checked, Starting, Suspended, Reported>;

using DaemonLink = Channel<FromClient, ToClient>;
using ClientLink = Channel<ToClient, FromClient>;

}  // namespace keepup::wire
