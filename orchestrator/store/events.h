// Defines everything that the log can say, one type for each kind of record. docs/audit.md describes their JSON, which
// store/json_forms.cpp reads and writes.
#pragma once

#include "plan/description.h"
#include "store/draft_event.h"
#include "store/grants.h"

namespace keepup {

// A `run`, `up`, `exec` or check begins. Nothing has been decided yet.
struct RunEvent {
  static constexpr std::string_view event = "run";
  wire::Action action = wire::Action::run;
  std::string command;
  std::optional<Strings> argv;  // none when it is too long to keep
  std::string workspace;
  std::string user;
  Strings variables;  // the names of those passed in
  SandboxDescription sandbox;
};

// The run has its container.
struct StartEvent {
  static constexpr std::string_view event = "start";
  struct Ids {
    std::string container_id;
    std::string image_id;
    Location location;
  };
  Ids sandbox;
  // `spare` and `unenforced` are left out for a command in a sandbox that was up already.
  std::optional<bool> spare;
  std::optional<Strings> unenforced;
};

// A service has its container, and is about to start. A second record follows if it fails.
struct ServiceEvent {
  static constexpr std::string_view event = "service";
  struct Container {
    std::string backend;
    std::string image;
    StartEvent::Ids ids;
    Limits limits;
  };
  std::string service;
  std::string command;
  Strings ports;
  std::string failure;
  Container sandbox;
};

struct DecisionEvent {
  static constexpr std::string_view event = "decision";
  Crossing crossing;  // its kind, target, tool and args
  Effect decision = Effect::deny;
  Decider decided_by;
  std::string rule;
  std::string reason;
};

// The decisions that were only counted, because they repeated one or came past the limit.
struct RepeatsEvent {
  static constexpr std::string_view event = "repeats";
  std::map<std::string, std::int64_t> attempts;  // by crossing id
  std::int64_t unlisted_denials = 0;
};

struct ExitEvent {
  static constexpr std::string_view event = "exit";
  std::int64_t status = 0;
  wire::Outcome outcome = wire::Outcome::none;
  std::optional<std::int64_t> duration_ms;  // none if the command never ran
  std::string reason;                       // for a failure of keepup's own
};

// A named sandbox has ended.
struct DownEvent {
  static constexpr std::string_view event = "down";
  std::string name;
  std::string reason;
};

struct AnswerEvent {
  static constexpr std::string_view event = "answer";
  std::string id;
  Effect answer = Effect::deny;
  Scope scope = Scope::once;
  Decider answered_by;
  std::string reason;
  std::string project;
};

struct RevokeEvent {
  static constexpr std::string_view event = "revoke";
  std::string id;
  std::string project;
  std::string user;
};

// The oldest records were removed. The chain of hashes goes on from the last of them.
struct PruneEvent {
  static constexpr std::string_view event = "prune";
  std::int64_t removed = 0;
  std::int64_t through = 0;  // that record's number
  std::string through_hash;
  std::string user;
};

// A protected path changed, or could not be checked.
struct ProtectedEvent {
  static constexpr std::string_view event = "protected";
  std::string path;
  std::string change;
};

// What changed in the workspace during one step.
struct ChangesEvent {
  static constexpr std::string_view event = "changes";
  std::string step;  // empty where no history is kept
  bool is_staged = false;
  std::int64_t count = 0;
  std::vector<wire::ListedChange> changes;  // of very many, only the first
  std::vector<wire::RefChange> refs;
};

// Someone acted on a project's history.
struct HistoryEvent {
  static constexpr std::string_view event = "history";
  std::string action;  // undo, apply, discard or clean
  Strings steps;       // those that it was done to
  std::string made_step;
  std::string project;
  std::string user;
};

// A hidden path may have been readable inside.
struct UnmaskedEvent {
  static constexpr std::string_view event = "unmasked";
  std::string path;
  std::string reason;
};

// The totals of the connections to one place.
struct ConnectionEvent {
  static constexpr std::string_view event = "connection";
  std::string host;
  std::int64_t port = 0;
  std::string address;
  std::int64_t count = 0;
  std::int64_t bytes_sent = 0;
  std::int64_t bytes_received = 0;
  std::int64_t duration_ms = 0;
  std::string error;
};

// What a route has used so far.
struct RouteEvent {
  static constexpr std::string_view event = "route";
  std::string route;
  std::string upstream;
  std::int64_t requests = 0;
  std::int64_t input_tokens = 0;
  std::int64_t cached_input_tokens = 0;  // a part of the input
  std::int64_t output_tokens = 0;
  double cost_usd = 0;
};

using LogEvent = std::variant<RunEvent, StartEvent, DecisionEvent, RepeatsEvent, ExitEvent, DownEvent, AnswerEvent,
                              RevokeEvent, PruneEvent, ProtectedEvent, UnmaskedEvent, ConnectionEvent, RouteEvent,
                              DraftEvent, ChangesEvent, HistoryEvent, ServiceEvent>;

inline std::string_view event_name(const LogEvent& event) {
  return std::visit([](const auto& held) { return std::decay_t<decltype(held)>::event; }, event);
}

}  // namespace keepup
