#include "store/approvals.h"

#include "base/names.h"
#include "git/layout.h"
#include "store/held_requests.h"
#include "store/json_forms.h"
#include "store/log.h"
#include "store/reference.h"
#include "store/registry.h"

namespace keepup {
namespace {

std::int64_t oldest_pending() { return now_ms() - pending_lifetime.count(); }

std::vector<Approval> select_approvals(Database& database, const std::string& condition,
                                       const std::vector<SqlValue>& values) {
  std::vector<Approval> found;
  database.query(
      cat("SELECT number, short_id, project, crossing, status, asked, details, grant_number FROM approvals WHERE ",
          condition, " ORDER BY number"),
      values, [&](const Row& row) {
        Approval approval{row.integer(0),
                          row.text(1),
                          row.text(2),
                          row.text(3),
                          parse_name<ApprovalStatus>(row.text(4), "status"),
                          row.integer(5),
                          parse_request(Json::parse_or_null(row.text(6))),
                          row.integer(7)};
        if (approval.status == ApprovalStatus::pending && approval.asked_ms < oldest_pending())
          approval.status = ApprovalStatus::expired;
        found.push_back(std::move(approval));
      });
  return found;
}

// Expires a project's oldest requests beyond the limit, except those that a command waits on.
void make_room(Database& database, const std::string& project) {
  const HeldRequests held(database.state_folder());
  std::vector<std::int64_t> newest_first;
  database.query(
      "SELECT number, short_id FROM approvals WHERE status = 'pending' AND project = ? "
      "ORDER BY asked DESC, number DESC",
      {project}, [&](const Row& row) {
        if (!held.contains(row.text(1))) newest_first.push_back(row.integer(0));
      });
  for (std::size_t i = most_pending_in_project; i < newest_first.size(); ++i)
    close_approval(database, newest_first[i], ApprovalStatus::expired);
}

Grant grant_for(const Approval& approval, const Answer& answer, const std::string& state_folder) {
  Grant grant{.project = answer.scope == Scope::project ? repository_of(approval.project) : approval.project,
              .crossing = approval.crossing,
              .allow = answer.allow,
              .scope = answer.scope,
              .granted_by = answer.by,
              .reason = answer.reason,
              .expires_ms = answer.lifetime.count() > 0 ? now_ms() + answer.lifetime.count() : 0,
              .uses = answer.uses,
              .mount = approval.request.mount};
  if (answer.whole_folder && grant.mount.empty()) {
    const std::string& folder = approval.request.folder;
    if (folder.empty())
      throw Error(cat(approval.short_id, " offers no folder"), "only a write can be answered for its folder");
    grant.crossing = cat("keepup:fileWrite:", folder, '/');
  }
  // When the sandbox that asked is gone, or needs a new mount, "this run" is the next one to use the grant.
  const std::string& sandbox = approval.request.sandbox.id;
  if (grant.scope == Scope::run && grant.mount.empty() && is_live_sandbox(state_folder, sandbox))
    grant.sandbox = sandbox;
  return grant;
}

}  // namespace

Approval request_approval(Database& database, const std::string& project, const Request& request) {
  const std::string crossing = request.crossing.id();
  const std::string short_id = short_id_of(project, crossing);
  std::optional<Approval> approval;
  database.transaction(Database::Commit::buffered, [&] {
    database.execute("UPDATE approvals SET status = 'expired' WHERE status = 'pending' AND asked < ?",
                     {oldest_pending()});
    approval = approval_by_number(
        database, database.integer("INSERT INTO approvals (short_id, project, crossing, status, asked, details) VALUES "
                                   "(?, ?, ?, 'pending', ?, ?) "
                                   "ON CONFLICT (short_id) WHERE status = 'pending' DO UPDATE SET asked = "
                                   "excluded.asked, details = excluded.details RETURNING number",
                                   {short_id, project, crossing, now_ms(), to_json(request).dump()}));
    make_room(database, project);
  });
  if (!approval) throw Error(cat("the request ", short_id, " could not be saved"));
  return *approval;
}

std::optional<Approval> approval_by_number(Database& database, std::int64_t number) {
  std::vector<Approval> found = select_approvals(database, "number = ?", {number});
  return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

std::vector<Approval> list_approvals(Database& database, bool with_answered) {
  std::vector<Approval> found =
      with_answered ? select_approvals(database, "1", {})
                    : select_approvals(database, "status = 'pending' AND asked >= ?", {oldest_pending()});
  const HeldRequests held(database.state_folder());
  for (Approval& approval : found)
    approval.is_held = approval.status == ApprovalStatus::pending && held.contains(approval.short_id);
  return found;
}

Approval find_pending(Database& database, const std::string& reference, const std::string& project) {
  const std::vector<Approval> pending = select_by_reference(list_approvals(database, false), reference, project);
  if (!pending.empty()) return pending.front();
  const std::vector<Approval> ended = select_by_reference(list_approvals(database, true), reference, project);
  if (ended.empty())
    throw Error(cat("no request matches '", reference, "'"), "'keepup approvals list' shows those that are pending");
  throw Error(cat("the request ", ended.back().short_id, " is already ", name_of(ended.back().status)),
              "to change a saved answer, use 'keepup approvals revoke' and run the command again");
}

bool resolve_approval(Database& database, const Approval& approval, const Answer& answer) {
  const Grant grant = grant_for(approval, answer, database.state_folder());
  bool first = false;
  database.transaction(Database::Commit::on_disk, [&] {
    first = database.integer("SELECT status = 'pending' FROM approvals WHERE number = ?", {approval.number}) != 0;
    if (!first) return;
    close_approval(database, approval.number, grant.allow ? ApprovalStatus::approved : ApprovalStatus::denied,
                   save_grant(database, grant));
    append_event(database, approval.request.run,
                 AnswerEvent{grant.crossing, grant.allow ? Effect::allow : Effect::deny, grant.scope, grant.granted_by,
                             grant.reason, grant.project});
  });
  return first;
}

bool close_approval(Database& database, std::int64_t number, ApprovalStatus status, std::int64_t grant_number) {
  return database.execute("UPDATE approvals SET status = ?, grant_number = ? WHERE number = ? AND status = 'pending'",
                          {name_of(status), grant_number, number}) > 0;
}

void close_request(Database& database, const std::string& project, const std::string& crossing, ApprovalStatus status) {
  close_approval(database,
                 database.integer("SELECT number FROM approvals WHERE status = 'pending' AND short_id = ?",
                                  {short_id_of(project, crossing)}),
                 status);
}

void Answer::choose_scope(std::optional<Scope> named) {
  // An answer that lasts an hour, or three uses, would mean nothing if its first use ended it.
  scope = named.value_or(lifetime.count() > 0 || uses != unlimited_uses ? Scope::project : Scope::once);
  if (uses > 1 && scope == Scope::once)
    throw Error(cat(uses, " uses contradict the scope once"), "leave the scope out");
}

}  // namespace keepup
