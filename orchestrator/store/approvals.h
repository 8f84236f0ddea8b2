#pragma once

#include "base/units.h"
#include "store/grants.h"

// Questions put to a person. The database is the only meeting point, so any process can answer any daemon.
namespace keepup {

enum class ApprovalStatus { pending, approved, denied, expired };
constexpr std::array<std::string_view, 4> names_of(ApprovalStatus /*tag*/) {
  return {"pending", "approved", "denied", "expired"};
}

constexpr std::size_t most_pending_in_project = 100;
constexpr Duration pending_lifetime = std::chrono::hours(24 * 7);

struct Approval {
  std::int64_t number = 0;
  std::string short_id;
  std::string project;
  std::string crossing;
  ApprovalStatus status = ApprovalStatus::pending;
  std::int64_t asked_ms = 0;
  // kind, target, tool, args, rule, reason, run and sandbox; for a write also `folder`, or `mount`.
  Json details;
  std::int64_t grant_number = 0;

  Json to_json() const;
};

struct Resolution {
  bool allow = false;
  Scope scope = Scope::once;
  Duration lifetime{0};
  std::int64_t uses = unlimited_uses;
  bool whole_folder = false;
  std::string user;
  std::string via;  // "prompt", "resolve", "watch" or "api"
  std::string reason;

  // Call it once `lifetime` and `uses` are set. Throws when they contradict the scope.
  void choose_scope(std::optional<Scope> named);
};

// While it lives, a command of this process is waiting on that request, which is then not one to make room.
class Awaited {
 public:
  explicit Awaited(std::string short_id);
  Awaited(const Awaited&) = delete;
  Awaited& operator=(const Awaited&) = delete;
  ~Awaited();

 private:
  std::string short_id_;
};

// Merges with an identical pending request. When the project has too many, its oldest expire.
Approval request_approval(Database& database, const std::string& project, const std::string& crossing,
                          const Json& details);
std::optional<Approval> approval_by_number(Database& database, std::int64_t number);
std::vector<Approval> list_approvals(Database& database, bool with_answered);
// The one pending request that `reference` names. Throws when it is unknown, ambiguous or already answered.
Approval find_pending(Database& database, const std::string& reference, const std::string& project);
// Saves the grant and logs the answer, all or nothing. False when another answer came first.
bool resolve_approval(Database& database, const Approval& approval, const Resolution& resolution);
// Ends a pending request without an answer of its own. False when it had already ended.
bool close_approval(Database& database, std::int64_t number, ApprovalStatus status, std::int64_t grant_number = 0);

// The same for whichever request is pending for a crossing.
void close_request(Database& database, const std::string& project, const std::string& crossing, ApprovalStatus status);

}  // namespace keepup
