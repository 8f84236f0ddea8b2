// Reads another tool's settings file, for an import.
#pragma once

#include <set>

#include "base/json.h"

namespace keepup {

// Another tool's settings. Paths are dotted, and match keys in camelCase, snake_case or kebab-case. It remembers what
// was looked at, so that nothing is dropped without a word.
class SettingsReader {
 public:
  // Reads TOML, JSON or YAML.
  explicit SettingsReader(const std::string& path);
  SettingsReader(const SettingsReader&) = delete;
  SettingsReader& operator=(const SettingsReader&) = delete;

  bool is_toml() const { return is_toml_; }
  const std::string& folder() const { return folder_; }
  bool has(const std::string& path) const { return !find(path).empty(); }
  bool is_table(const std::string& path) const { return has(path) && find(path).front()->is_object(); }
  // These mark the setting as dealt with, and throw for a value of the wrong type.
  std::string text(const std::string& path);
  std::optional<bool> flag(const std::string& path);
  Strings list(const std::string& path);
  Json::Members members(const std::string& path);

  // The settings that nobody asked for, as the file spells them.
  Strings unread() const;

 private:
  std::vector<const Json*> find(const std::string& path) const;
  void list_unread(const Json& value, const std::string& path, Strings& found) const;

  std::string folder_;
  bool is_toml_ = false;
  Json root_;
  std::set<const Json*> read_;
};

}  // namespace keepup
