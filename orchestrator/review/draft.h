#pragma once

#include "profile/team/shelf.h"
#include "review/actor.h"
#include "store/database.h"

namespace keepup::review {

// One name in a project: its draft file, its records, and what the log says was done with them.
class Draft {
 public:
  Draft(Site site, std::string name, Database& database);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  const Site& site() const { return site_; }
  const std::string& name() const { return name_; }
  const std::optional<Roster>& roster() const { return roster_; }
  Strings sensitive_tools() const { return roster_ ? roster_->sensitive_tools : Strings{}; }
  const Shelf& shelf() const { return shelf_; }
  Database& database() const { return database_; }

  // Empty when there is no draft.
  std::string file() const;

  // The draft as it is now. Throws when it is missing or invalid.
  Version version() const;

  // Nothing when no version is active, or its record is not sound.
  std::optional<Version> active() const;

  // The publications that are vouched for, oldest first.
  std::vector<Record> publications() const;
  Strings published_versions() const;

  // What a test is made against. Its result is stale once this has changed.
  Json base() const;

  // The newest test of this version, or of any if that is empty, as it was logged; null if there is none.
  Json last_test(const std::string& version) const;

  // Why this version cannot be published, starting "untested" or "stale"; empty if it can.
  std::string objection(const std::string& version) const;

  // Calls `work` as the person whose key that is. It adds to the entry, and calls `log` before it has any effect. What
  // it throws is logged as a refusal.
  Json act(const std::string& action, const std::string& key_file,
           const std::function<void(const Actor&, Json& entry)>& work) const;
  void log(const Json& entry) const;

  // This name's entries in the log, oldest first.
  Json::List entries() const;

 private:
  Site site_;
  std::string name_;
  std::optional<Roster> roster_;
  Shelf shelf_;
  Database& database_;
};

// Throws for a name that cannot be a draft's.
const std::string& draft_name(const std::string& name);

}  // namespace keepup::review
