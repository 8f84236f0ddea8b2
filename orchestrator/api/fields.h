#pragma once

#include "base/json.h"
#include "wire/client_messages.h"

namespace keepup::api {

constexpr std::size_t largest_request = std::size_t{4} << 20U;

// The members of a request's object. One that is unknown or of the wrong type is an error, never ignored.
class Fields {
 public:
  Fields(Json object, const Strings& known);

  bool has(const std::string& name) const { return !object_[name].is_null(); }
  // These give an empty value for a member that is absent.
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

std::vector<wire::ToolArgument> tool_arguments(const Json::Members& input);

}  // namespace keepup::api
