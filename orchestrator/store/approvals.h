// Keeps the requests that wait for a person's answer. They are in the database, so any process can answer any daemon.
#pragma once

#include "base/units.h"
#include "plan/description.h"
#include "store/grants.h"

namespace keepup {

enum class ApprovalStatus { pending, approved, denied, expired };
constexpr std::array<std::string_view, 4> names_of(ApprovalStatus /*tag*/) {
  return {"pending", "approved", "denied", "expired"};
}

constexpr std::size_t most_pending_in_project = 100;
constexpr Duration pending_lifetime = std::chrono::hours(24 * 7);

// What a harness has said about its own call. It comes back in the events about a request.
struct CallerLabels {
  std::string thread;
  std::string caller_run;
  std::string note;
};

// What a person is asked, with secrets taken out.
struct Request {
  Crossing crossing;  // its kind, target, tool and args
  std::string rule;
  std::string reason;
  std::string run;
  SandboxSummary sandbox;
  CallerLabels labels;
  std::string folder;  // for a write: a folder that may be approved in place of the file
  std::string mount;   // for a write that cannot be served now: the folder that approving it mounts on the next run
};

// A request as it is stored, and what has become of it.
struct Approval {
  std::int64_t number = 0;
  std::string short_id;
  std::string project;
  std::string crossing;
  ApprovalStatus status = ApprovalStatus::pending;
  std::int64_t asked_ms = 0;
  Request request;
  std::int64_t grant_number = 0;
  bool is_held = false;  // a command is waiting on it now; `approval_by_number` does not find this out
};

struct Answer {
  bool allow = false;
  Scope scope = Scope::once;
  Duration lifetime{0};
  std::int64_t uses = unlimited_uses;
  bool whole_folder = false;
  Decider by;
  std::string reason;

  // Call it once `lifetime` and `uses` are set. Throws when they contradict the scope.
  void choose_scope(std::optional<Scope> named);
};

// Merges with an identical pending request. When the project has too many, its oldest expire.
Approval request_approval(Database& database, const std::string& project, const Request& request);
std::optional<Approval> approval_by_number(Database& database, std::int64_t number);
std::vector<Approval> list_approvals(Database& database, bool with_answered);
// The one pending request that `reference` names. Throws when it is unknown, ambiguous or already answered.
Approval find_pending(Database& database, const std::string& reference, const std::string& project);
// Saves the grant and logs the answer, all or nothing. False when another answer came first.
bool resolve_approval(Database& database, const Approval& approval, const Answer& answer);
// Ends a pending request without an answer of its own. False when it had already ended.
bool close_approval(Database& database, std::int64_t number, ApprovalStatus status, std::int64_t grant_number = 0);

// Ends the pending request for a crossing, if there is one, without an answer.
void close_request(Database& database, const std::string& project, const std::string& crossing, ApprovalStatus status);

}  // namespace keepup
