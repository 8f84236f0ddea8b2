#include "import/settings_reader.h"

#include "base/environment.h"
#include "base/error.h"
#include "base/files.h"
#include "base/path.h"
#include "base/units.h"
#include "yaml/convert.h"
#include "yaml/encoding.h"
#include "yaml/toml.h"

namespace keepup {
namespace {

// Judges by the first line that is not a comment.
bool looks_like_toml(const std::string& text) {
  for (const std::string& line : split(text, '\n')) {
    if (!trim(line).empty() && !trim(line).starts_with('#'))
      return trim(line).starts_with('[') || line.find('=') < line.find_first_of(":{");
  }
  return false;
}

Error wrong_setting_type(const std::string& path, const Json& value, const char* wanted) {
  return Error(cat(path, " is ", value.dump().substr(0, 80)), cat("it should be ", wanted));
}

}  // namespace

SettingsReader::SettingsReader(const std::string& path)
    : folder_(real_path_so_far(parent_of(absolute_path(path, current_folder())))) {
  const auto bytes = read_file(path);
  if (!bytes) throw Error(cat(path, " does not exist"), "check the path");
  const std::string text = yaml::normalize_text(*bytes, path);
  is_toml_ = lower(path).ends_with(".toml") || looks_like_toml(text);
  if (is_toml_) {
    root_ = parse_toml(text, path);
  } else if (trim(text).starts_with('{')) {
    try {
      root_ = Json::parse(text);
    } catch (const Error& error) {
      throw Error(cat(path, ": ", error.what()), "JSON has no comments and no trailing commas");
    }
  } else {
    root_ = yaml::to_json(yaml::parse(text, path));
  }
}

std::vector<const Json*> SettingsReader::find(const std::string& path) const {
  std::vector<const Json*> found{&root_};
  for (const std::string& name : split(path, '.')) {
    for (const Json* parent : std::exchange(found, {})) {
      for (const auto& [key, value] : parent->members()) {
        if (folded(key) == folded(name) && !value.is_null()) found.push_back(&value);
      }
    }
  }
  return found;
}

std::string SettingsReader::text(const std::string& path) {
  std::string text;
  for (const Json* value : find(path)) {
    if (value->is_object() || value->is_list()) throw wrong_setting_type(path, *value, "a single value");
    if (!text.empty() && text != value->plain())
      throw Error(cat(path, " is given twice, as ", text, " and ", value->plain()), "keep one");
    text = value->plain();
    read_.insert(value);
  }
  return text;
}

std::optional<bool> SettingsReader::flag(const std::string& path) {
  const std::string value = text(path);
  try {
    return value.empty() ? std::nullopt : std::optional(parse_boolean(value));
  } catch (const Error& error) {
    throw error.at(path);
  }
}

Strings SettingsReader::list(const std::string& path) {
  Strings all;
  for (const Json* value : find(path)) {
    for (const Json& item : value->is_list() ? value->list() : Json::List(1, *value)) {
      if (!item.is_text()) throw wrong_setting_type(path, *value, "a list of strings");
      add_unique(all, item.text());
    }
    read_.insert(value);
  }
  return all;
}

Json::Members SettingsReader::members(const std::string& path) {
  Json all = Json::object();
  for (const Json* value : find(path)) {
    if (!value->is_object()) continue;
    all.merge(*value);
    read_.insert(value);
  }
  return all.members();
}

void SettingsReader::list_unread(const Json& value, const std::string& path, Strings& found) const {
  if (read_.contains(&value) || value.is_null()) return;
  if (!value.is_object() && !(value.is_list() && value.list().empty())) found.push_back(path);
  for (const auto& [key, member] : value.members())
    list_unread(member, path.empty() ? key : cat(path, '.', key), found);
}

Strings SettingsReader::unread() const {
  Strings found;
  list_unread(root_, "", found);
  return found;
}

}  // namespace keepup
