// Grants are saved answers, which later crossings can use. One that does not allow is a saved refusal.
#pragma once

#include <array>
#include <optional>

#include "rules/decision.h"
#include "store/database.h"

namespace keepup {

enum class Scope { once, run, project };
constexpr std::array<std::string_view, 3> names_of(Scope /*tag*/) { return {"once", "run", "project"}; }

constexpr std::int64_t unlimited_uses = -1;

struct Grant {
  std::int64_t number = 0;
  std::string short_id;
  std::string project;
  std::string crossing;  // a stable id; one that ends in a slash covers a folder
  bool allow = false;
  Scope scope = Scope::once;
  Decider granted_by;
  std::string reason;
  std::int64_t created_ms = 0;
  std::int64_t expires_ms = 0;         // 0 for never
  std::int64_t uses = unlimited_uses;  // how many more commands may use it
  std::string mount;                   // a folder to mount on the next run
  std::string sandbox;                 // who holds a `once` or `run` grant; empty until it is first used
};

// The command that wants to use a grant.
struct RunIdentity {
  std::string project;
  std::string sandbox;
  std::string run;
};

// The id that users type for a request or grant. It differs for the same crossing in two projects.
std::string short_id_of(const std::string& project, const std::string& crossing);

std::int64_t save_grant(Database& database, const Grant& grant);
// Also finds a grant that is spent, revoked or expired.
std::optional<Grant> grant_by_number(Database& database, std::int64_t number);
// A grant for one of `crossings` that this command may use. A saved refusal wins over one that allows. Changes nothing.
std::optional<Grant> find_grant(Database& database, const RunIdentity& identity, const Strings& crossings);
std::vector<Grant> mount_grants(Database& database, const RunIdentity& identity);
// Counts a use, and binds a `once` or `run` grant to this command or its sandbox. Call it in the transaction that found
// the grant.
void use_grant(Database& database, const Grant& grant, const RunIdentity& identity);
// Undoes `use_grant` for a command that never started.
void return_grant(Database& database, const Grant& grant);
// Ends the `once` grants of a run and, when the sandbox is over too, its `run` grants.
void end_grants(Database& database, const RunIdentity& identity, bool sandbox_ended);
// False once a grant has been revoked or has expired.
bool grant_stands(Database& database, std::int64_t number);

std::vector<Grant> list_grants(Database& database);
// Revokes and logs. `reference` is as for `select_by_reference`. Throws when it names no live grant, or several
// crossings.
std::vector<Grant> revoke_grants(Database& database, const std::string& reference, const std::string& project,
                                 const std::string& user);

}  // namespace keepup
