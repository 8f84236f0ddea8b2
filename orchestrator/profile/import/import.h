#pragma once

#include "profile/import/foreign.h"
#include "profile/source.h"
#include "rules/crossing.h"

namespace keepup {

// A profile or a policy that is no wider than the settings it came from.
struct Imported {
  std::string origin;
  bool is_policy = false;
  Json profile;
  Json defaults;
  Json::List rules;
  Strings notes;  // what was left out or narrowed

  void leave_out(const std::string& setting, const std::string& why) {
    notes.push_back(cat("not carried over: ", setting, ": ", why));
  }
  // Adds to a list at the top of the profile, or under `section`.
  void append(const std::string& section, const std::string& key, const std::string& item);
  void put(const std::string& section, const std::string& key, Json value);
  void add_variables(const std::string& setting, const Json::Members& variables);
  // `pattern` is matched against a whole command line, with `*` as its only wildcard. A restriction that cannot be
  // said exactly is made broader, and such an `allow` is left out.
  void add_command_rule(const std::string& setting, const std::string& pattern, Decision decision);

  Json document() const;
};

// Throws when the file is of no known kind, or has a restriction that cannot be kept.
Imported import_settings(const std::string& path, const Site& site);

Imported import_codex(ForeignSettings& settings, const Site& site);
Imported import_claude(ForeignSettings& settings, const Site& site);
Imported import_sandbox_runtime(ForeignSettings& settings, const Site& site);

}  // namespace keepup
