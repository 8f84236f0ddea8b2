// Turns another tool's sandbox settings into a profile or a policy, for `keepup profile import`.
#pragma once

#include "base/caller.h"
#include "import/settings_reader.h"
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
  void add_command_rule(const std::string& setting, const std::string& pattern, Effect effect);

  Json document() const;
};

// Where the imported profile is to run.
struct ImportTarget {
  Caller caller;
  // Why a sandbox could not mount a folder on this machine; empty if it could.
  std::function<std::string(const std::string& path)> mount_objection;
};

// Throws when the file is of no known kind, or has a restriction that cannot be kept.
Imported import_settings(const std::string& path, const ImportTarget& target);

Imported import_codex(SettingsReader& settings, const ImportTarget& target);
Imported import_claude(SettingsReader& settings, const ImportTarget& target);
Imported import_sandbox_runtime(SettingsReader& settings, const ImportTarget& target);

}  // namespace keepup
