// A draft is a project's profile file on its way through review, test and publication.
#pragma once

#include "review/actor.h"
#include "store/database.h"
#include "store/draft_event.h"
#include "team/record_store.h"

namespace keepup::review {

// One name in a project: its draft file, its records, and what the log says was done with them.
class Draft {
 public:
  Draft(Caller caller, std::string name, Database& database);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  const Caller& caller() const { return caller_; }
  const std::string& name() const { return name_; }
  const std::optional<Roster>& roster() const { return roster_; }
  Strings sensitive_tools() const { return roster_ ? roster_->sensitive_tools : Strings{}; }
  const RecordStore& store() const { return store_; }
  Database& database() const { return database_; }

  // Empty when there is no draft.
  std::string file() const;

  // The draft as it is now. Throws when it is missing or invalid.
  Version version() const;

  // Nothing when no version is active, or its record is not sound.
  std::optional<Version> active() const;

  // The publications signed by someone with the role for it or, with no roster, made here; oldest first.
  std::vector<Record> publications() const;
  Strings published_versions() const;

  DraftBase base() const;

  // The newest test of this version, or of any if that is empty.
  std::optional<DraftEvent> last_test(const std::string& version) const;

  // Why this version cannot be published, starting "untested" or "stale"; empty if it can.
  std::string objection(const std::string& version) const;

  // Calls `work` as the person whose key `key_file` is. `work` adds to the entry, and calls `log` before it has any
  // effect. What it throws is logged as a refusal.
  DraftEvent act(DraftAction action, const std::string& key_file,
                 const std::function<void(const Actor&, DraftEvent& entry)>& work) const;
  void log(const DraftEvent& entry) const;

  // This name's entries in the log, oldest first.
  std::vector<DraftEvent> entries() const;

 private:
  Caller caller_;
  std::string name_;
  std::optional<Roster> roster_;
  RecordStore store_;
  Database& database_;
};

// Throws for a name that cannot be a draft's.
const std::string& draft_name(const std::string& name);

}  // namespace keepup::review
