// Reads a JSON request strictly, for the HTTP API and the MCP server.
#pragma once

#include <map>

#include "base/json.h"

namespace keepup {

constexpr std::size_t largest_request = std::size_t{4} << 20U;

// The members of a request's object. One that is unknown or of the wrong type is an error, never ignored.
class Fields {
 public:
  Fields(Json object, const Strings& known);

  bool has(const std::string& name) const { return !object_[name].is_null(); }
  // `text`, `members` and `flag` give an empty value for a member that is absent.
  std::string text(const std::string& name) const;
  const Json::Members& members(const std::string& name) const;
  bool flag(const std::string& name) const;
  // A list of words, or a string for `sh -c`.
  Strings command(const std::string& name) const;

  std::string needed_text(const std::string& name) const;
  const Json& operator[](const std::string& name) const { return object_[name]; }

 private:
  Json object_;
};

// Each member by its name: a string as it is, and any other value as JSON.
std::map<std::string, std::string> plain_members(const Json::Members& members);

}  // namespace keepup
