#include "gate/grant_ledger.h"

#include <utility>

#include "base/names.h"

namespace keepup {

std::optional<Grant> GrantLedger::find(const Strings& ids) const { return find_grant(database_, identity_, ids); }

std::optional<Grant> GrantLedger::use(const Strings& ids) {
  {
    const std::lock_guard lock(mutex_);
    for (const std::string& id : Strings(ids.rbegin(), ids.rend())) {
      const auto held = held_.find(id);
      if (held != held_.end() && stands(held->second.number)) return held->second;
    }
  }
  // Most crossings have no grant, and need not wait for the write lock.
  if (!find(ids)) return std::nullopt;
  std::optional<Grant> grant;
  database_.transaction(Database::Commit::buffered, [&] {
    grant = find(ids);
    if (grant) use_grant(database_, *grant, identity_);
  });
  if (!grant) return grant;
  const std::lock_guard lock(mutex_);
  held_[grant->crossing] = *grant;
  if (grant->allow) returnable_.push_back(*grant);
  return grant;
}

void GrantLedger::hold(const Grant& grant) {
  use_grant(database_, grant, identity_);
  const std::lock_guard lock(mutex_);
  held_[grant.crossing] = grant;
  if (!grant.mount.empty()) returnable_.push_back(grant);
}

bool GrantLedger::stands(std::int64_t grant) const { return grant_stands(database_, grant); }

void GrantLedger::finish(bool command_started, bool sandbox_ended) {
  std::unique_lock lock(mutex_);
  const bool held_any = !std::exchange(held_, {}).empty();
  const std::vector<Grant> returnable = std::exchange(returnable_, {});
  lock.unlock();
  if (!command_started) {
    for (const Grant& grant : returnable) return_grant(database_, grant);
  }
  if (held_any || sandbox_ended) end_grants(database_, identity_, sandbox_ended);
}

Decision decision_of(const Grant& grant, bool answered_now) {
  return {.allowed = grant.allow,
          .decided_by = answered_now ? grant.granted_by : Decider(DecidedBy::grant, grant.granted_by.user),
          .reason = grant.reason.empty()
                        ? cat(grant.allow ? "allowed" : "refused", " with scope ", name_of(grant.scope))
                        : grant.reason,
          .grant = grant.number};
}

}  // namespace keepup
