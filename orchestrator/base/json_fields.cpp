#include "base/json_fields.h"

#include "base/error.h"

namespace keepup {
namespace {

Error wrong_type(const std::string& name, const Json& value, const char* wanted) {
  return Error(cat("'", name, "' is ", value.dump().substr(0, 80)), cat("give ", wanted));
}

}  // namespace

Fields::Fields(Json object, const Strings& known) : object_(std::move(object)) {
  if (!object_.is_object() && !object_.is_null()) throw wrong_type("the request", object_, "a JSON object");
  for (const auto& member : object_.members()) {
    const std::string name = member.first.substr(0, 80);
    if (!contains(known, name))
      throw Error(cat("unknown member '", name, "'"), known.empty() ? "give none" : suggest(name, known));
  }
}

std::string Fields::text(const std::string& name) const {
  const Json& value = object_[name];
  if (has(name) && (!value.is_text() || contains(value.text(), '\0')))
    throw wrong_type(name, value, "a string with no NUL in it");
  return value.text();
}

std::string Fields::needed_text(const std::string& name) const {
  if (text(name).empty()) throw Error(cat("'", name, "' is missing"), "give it as a string");
  return text(name);
}

const Json::Members& Fields::members(const std::string& name) const {
  if (has(name) && !object_[name].is_object()) throw wrong_type(name, object_[name], "an object");
  return object_[name].members();
}

bool Fields::flag(const std::string& name) const {
  if (has(name) && !object_[name].is_boolean()) throw wrong_type(name, object_[name], "true or false");
  return object_[name].boolean();
}

Strings Fields::command(const std::string& name) const {
  const Json& value = object_[name];
  if (value.is_null()) return {};
  if (value.is_text()) return {"sh", "-c", needed_text(name)};
  const auto is_word = [](const Json& word) { return word.is_text() && !contains(word.text(), '\0'); };
  if (value.list().empty() || !std::ranges::all_of(value.list(), is_word))
    throw wrong_type(name, value, "a shell script, or a list of words");
  return value.strings();
}

std::map<std::string, std::string> plain_members(const Json::Members& members) {
  std::map<std::string, std::string> plain;
  for (const auto& [name, value] : members) plain[name] = value.plain();
  return plain;
}

}  // namespace keepup
