#include "store/grants.h"

#include "base/names.h"
#include "base/units.h"
#include "digest/digest.h"
#include "git/layout.h"
#include "store/log.h"
#include "store/reference.h"
#include "store/registry.h"

namespace keepup {
namespace {

constexpr const char* usable = "state = 'live' AND uses != 0 AND (expires = 0 OR expires > ?)";

std::vector<Grant> select_grants(Database& database, const std::string& condition,
                                 const std::vector<SqlValue>& values) {
  std::vector<Grant> grants;
  database.query(cat("SELECT number, short_id, project, crossing, allow, scope, granted_by, reason, created, expires, "
                     "uses, mount, "
                     "sandbox FROM grants WHERE ",
                     condition),
                 values, [&](const Row& row) {
                   grants.push_back({row.integer(0), row.text(1), row.text(2), row.text(3), row.integer(4) != 0,
                                     parse_name<Scope>(row.text(5), "scope"), Decider::parse(row.text(6)), row.text(7),
                                     row.integer(8), row.integer(9), row.integer(10), row.text(11), row.text(12)});
                 });
  return grants;
}

std::vector<Grant> select_for(Database& database, const RunIdentity& identity, const char* condition,
                              const std::string& value) {
  return select_grants(database,
                       cat(usable,
                           " AND project IN (?, ?) AND (project = ? OR scope = 'project') AND sandbox IN ('', ?) AND "
                           "run IN ('', ?) AND ",
                           condition),
                       {now_ms(), identity.project, repository_of(identity.project), identity.project, identity.sandbox,
                        identity.run, value});
}

}  // namespace

std::string short_id_of(const std::string& project, const std::string& crossing) {
  return sha256_hex(cat(project, '\0', crossing)).substr(0, 12);
}

std::int64_t save_grant(Database& database, const Grant& grant) {
  return database.integer(
      "INSERT INTO grants (short_id, project, crossing, allow, scope, granted_by, reason, created, expires, uses, "
      "mount, sandbox) "
      "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING number",
      {short_id_of(grant.project, grant.crossing), grant.project, grant.crossing, std::int64_t{grant.allow ? 1 : 0},
       name_of(grant.scope), grant.granted_by.text(), grant.reason, now_ms(), grant.expires_ms, grant.uses, grant.mount,
       grant.sandbox});
}

std::optional<Grant> grant_by_number(Database& database, std::int64_t number) {
  std::vector<Grant> found = select_grants(database, "number = ?", {number});
  return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

std::optional<Grant> find_grant(Database& database, const RunIdentity& identity, const Strings& crossings) {
  std::optional<Grant> best;
  for (const std::string& crossing : crossings) {
    for (Grant& grant : select_for(database, identity, "crossing = ?", crossing)) {
      if (!best || !grant.allow) best = std::move(grant);
    }
  }
  return best;
}

std::vector<Grant> mount_grants(Database& database, const RunIdentity& identity) {
  return select_for(database, identity, "allow AND mount != ?", "");
}

void use_grant(Database& database, const Grant& grant, const RunIdentity& identity) {
  if (grant.uses > 0) database.execute("UPDATE grants SET uses = max(uses - 1, 0) WHERE number = ?", {grant.number});
  if (grant.scope == Scope::project) return;
  database.execute("UPDATE grants SET sandbox = ?, run = ? WHERE number = ? AND sandbox = ''",
                   {identity.sandbox, grant.scope == Scope::once ? identity.run : "", grant.number});
}

void return_grant(Database& database, const Grant& grant) {
  database.execute("UPDATE grants SET sandbox = ?, run = '', uses = iif(uses < 0, uses, uses + 1) WHERE number = ?",
                   {grant.sandbox, grant.number});
}

void end_grants(Database& database, const RunIdentity& identity, bool sandbox_ended) {
  database.execute(
      "UPDATE grants SET state = 'spent' WHERE state = 'live' AND project = ? AND (run = ? OR sandbox = ?)",
      {identity.project, identity.run, sandbox_ended ? identity.sandbox : "-"});
}

bool grant_stands(Database& database, std::int64_t number) {
  return database.integer(
             "SELECT 1 FROM grants WHERE number = ? AND state != 'revoked' AND (expires = 0 OR expires > ?)",
             {number, now_ms()}) != 0;
}

std::vector<Grant> list_grants(Database& database) {
  std::vector<Grant> grants = select_grants(database, cat(usable, " ORDER BY number"), {now_ms()});
  // A daemon that was killed could not end the grants that its sandboxes held.
  std::erase_if(grants, [&](const Grant& grant) {
    return !grant.sandbox.empty() && !is_live_sandbox(database.state_folder(), grant.sandbox);
  });
  return grants;
}

std::vector<Grant> revoke_grants(Database& database, const std::string& reference, const std::string& project,
                                 const std::string& user) {
  std::vector<Grant> revoked;
  database.transaction(Database::Commit::on_disk, [&] {
    // A grant whose uses have run out may still be carrying a connection.
    std::vector<Grant> live = select_grants(database, "state = 'live' AND (expires = 0 OR expires > ?)", {now_ms()});
    // A worktree knows its repository's grants by its own ids as well.
    const std::string repository = repository_of(project);
    for (const Grant& grant : live) {
      const bool is_named = grant.crossing == reference ||
                            (!reference.empty() && short_id_of(project, grant.crossing).starts_with(reference));
      if (repository != project && is_named && (grant.project == repository || grant.project == project))
        revoked.push_back(grant);
    }
    if (revoked.empty() || revoked.front().crossing != revoked.back().crossing)
      revoked = select_by_reference(std::move(live), reference, project);
    if (revoked.empty())
      throw Error(cat("no live grant matches '", reference, "'"), "'keepup approvals grants' lists them");
    for (const Grant& grant : revoked) {
      database.execute("UPDATE grants SET state = 'revoked' WHERE number = ?", {grant.number});
      append_event(database, "", RevokeEvent{grant.crossing, grant.project, user});
    }
  });
  return revoked;
}

}  // namespace keepup
